#include "emulator/write/export/table.hpp"

#include "emulator/analysis/report/counter_totals.hpp"
#include "emulator/analysis/report/row_states.hpp"
#include "emulator/analysis/steps/time_steps.hpp"
#include "emulator/text/text.hpp"
#include "emulator/timeline/pass.hpp"
#include "emulator/trace/identity.hpp"
#include "emulator/write/export/event_tables.hpp"

namespace weft {
namespace {

// Those that CodeTimes sums.
class SampleTable : public Listener {
 public:
  SampleTable(const Bounds& bounds, TableCells& cells, const OpenTable& open)
      : bounds_(bounds),
        cells_(cells),
        rows_(open({"samples",
                    {"rank", "thread", text_column("function"), text_column("site"), "path",
                     text_column("region"), "at_ns", "time_ns"},
                    "rank, at_ns"})) {}

  void sample(At at, int64_t time, const Sample& sample) override {
    if (!cells_.has(at.thread, time) || time < bounds_.begin() || time >= bounds_.end_of(at.thread))
      return;
    const TableCells::Frame& stack = cells_.stack(sample.stack);
    rows_.add({cells_.rank(at.thread), cells_.tid(at.thread), stack.function, stack.place,
               stack.path, cells_.label(at.region()), time, sample.cpu_time});
  }

 private:
  const Bounds& bounds_;
  TableCells& cells_;
  RowSink& rows_;
};

void write_states(const Trace& trace, const TableCells& cells, const RowStates::Sums& sums,
                  const OpenTable& open) {
  RowSink& rows = open({"states", {"rank", "thread", text_column("state"), "time_ns"}});
  for (const ThreadId thread : trace.threads.ids()) {
    for (size_t state = 0; state < extrae::states.size(); ++state) {
      if (sums[thread][state] > 0 && cells.is_chosen(thread))
        rows.add({cells.rank(thread), cells.tid(thread), extrae::states[state].label,
                  sums[thread][state]});
    }
  }
}

void write_counters(const Trace& trace, TableCells& cells, const CounterTotals::Sums& sums,
                    const OpenTable& open) {
  const size_t counters = std::min(trace.counters.size(), max_counters);
  TableSpec spec{"counters",
                 {"rank", text_column("region"), text_column("from_function"),
                  text_column("from_site"), text_column("function"), text_column("site")}};
  for (size_t i = 0; i < counters; ++i)
    spec.columns.emplace_back(printable(trace.counters[i]), Column::Type::integer);
  spec.columns.emplace_back("ipc", Column::Type::real);
  RowSink& table = open(spec);
  for (const ProcessId process : trace.processes.ids()) {
    const ThreadId thread = trace.threads_of(process).first;
    if (!cells.is_chosen(thread)) continue;
    std::vector<std::vector<Cell>> rows;
    for (const auto& [stretch, counts] : sums[process].stretches) {
      std::vector<Cell>& row = rows.emplace_back(std::vector<Cell>{
          cells.rank(thread),
          stretch == CounterTotals::mixed ? "(several stretches)" : cells.label(stretch.region),
          TableCells::function(stretch.from), cells.site(stretch.from.site),
          TableCells::function(stretch.to), cells.site(stretch.to.site)});
      row.insert(row.end(), counts.values.begin(), counts.values.begin() + counters);
      const std::optional<double> ipc = ipc_of(trace, counts);
      row.push_back(ipc ? *ipc : Cell());
    }
    std::ranges::sort(rows);
    for (const std::vector<Cell>& row : rows) table.add_row(row);
  }
}

// In this pass, polls are folded as in the report.
void write_analyses(const mpi::Run& run, const Selection& window, PathTable& paths,
                    BlockedTimes& blocked, const OpenTable& open, Anomalies& anomalies) {
  const Trace& trace = run.trace;
  const Share share(trace);
  Outline outline(trace);
  TableCells cells(run, window, outline, paths);
  WaitTables waits(share, window, outline, cells, blocked, open);
  SampleTable samples(outline.bounds, cells, open);
  RowStates states(share, window);
  CounterTotals counters(share, window, outline);
  TimeSteps steps(trace, window, outline);
  RowSink& step_rows = open({"steps", {"rank", "step", "begin_ns", "end_ns", "time_ns"}, "step"});
  Pass{.order = Pass::Order::process, .has_spans = true, .window = window}.run(
      run, outline, {&waits, &samples, &states, &counters, &steps}, anomalies);
  window.check_duration(trace, outline.reached);
  steps.divide([&](ThreadId thread, int64_t index, int64_t begin, int64_t end) {
    step_rows.add({cells.rank(thread), index, begin, end, end - begin});
  });
  blocked.end_adding();
  write_states(trace, cells, states.sums, open);
  if (!trace.counters.empty()) write_counters(trace, cells, counters.sums, open);
  const auto [id, date, command] = identity_of(trace);
  const auto [begin, end] = outline.bounds.within(window);
  open({"run",
        {text_column("id"), text_column("date"), text_column("command"), "ranks", "begin_ns",
         "elapsed_ns"}})
      .add({id, date, printable(command), int64_t{trace.rank_count}, begin, end - begin});
}

}  // namespace

void write_tables(const mpi::Run& run, const Selection& selection, const OpenTable& open,
                  Anomalies& anomalies) {
  const Selection window = selection.kept_part(run.trace);
  PathTable paths(open);
  BlockedTimes blocked(run.trace.threads.size());
  write_analyses(run, window, paths, blocked, open, anomalies);

  Outline outline(run.trace);
  TableCells cells(run, window, outline, paths);
  EventTables events(window, cells, blocked, open);
  Anomalies reported_above;
  Pass{.poll_gap = 0, .has_spans = window.to != never, .window = window}.run(
      run, outline, {&events}, reported_above);
}

}  // namespace weft
