// Tables of calls, messages, states and counters, as RFC 4180 has them.
#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>

#include "emulator/analysis/report/counter_totals.hpp"
#include "emulator/analysis/report/row_states.hpp"
#include "emulator/files/output_file.hpp"
#include "emulator/text/text.hpp"
#include "emulator/timeline/pass.hpp"
#include "emulator/trace/identity.hpp"
#include "emulator/write/export/formats.hpp"

namespace weft {
namespace {

// A spreadsheet takes a cell that starts with one of these for a formula, and an apostrophe stops
// it.
std::string csv_text(std::string_view name) {
  std::string text = printable(name);
  if (const size_t first = text.find_first_not_of(' ');
      first != std::string::npos &&
      std::string_view("=+-@").find(text[first]) != std::string_view::npos)
    text.insert(0, "'");
  return text.find_first_of(",\";") == std::string::npos
             ? text
             : '"' + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + '"';
}

class CsvTables : public Listener {
 public:
  CsvTables(const mpi::Run& run, const Outline& outline, const fs::path& folder)
      : run_(run),
        outline_(outline),
        calls_(folder / "calls.csv"),
        messages_(folder / "messages.csv") {
    calls_.append(
        "rank,thread,function,family,site,region,begin_ns,end_ns,bytes_sent,bytes_received\n");
    messages_.append("from,to,tag,bytes,communicator,sent_ns,received_ns,send_site,receive_site\n");
  }

  void call_ends(At at, const Call& call) override {
    if (!call.is_shown()) return;
    const mpi::FunctionSpec& spec = mpi::spec_of(call.point.function);
    calls_.append(
        fmt::format("{},{},{},{},{},{},{},{},{},{}\n", rank_of(at.thread),
                    run_.trace.threads[at.thread].tid, spec.name(), mpi::spec_of(spec.family).name,
                    site_of(call.point.site), csv_text(outline_.labels[at.region()]), call.entry,
                    call.is_unfinished ? "" : std::to_string(call.exit), call.sent, call.received));
  }

  // A row comes at the later of its times.
  void transfer_starts(At /*at*/, int64_t /*time*/, const Transfer& transfer) override {
    const Message& message = transfer.message;
    if (message.id == 0 || (transfer.sends() && message.send.time > message.receive.time))
      add_message(transfer);
  }
  void transfer_ends(At /*at*/, int64_t /*time*/, const Transfer& transfer) override {
    const Message& message = transfer.message;
    if (message.id != 0 && transfer.side == Transfer::Side::receive &&
        message.send.time <= message.receive.time)
      add_message(transfer);
  }

  void finish(Workers& /*workers*/) override {
    calls_.commit();
    messages_.commit();
  }

 private:
  std::string site_of(SiteId site) const {
    return site == no_site ? "" : csv_text(outline_.sites[site].place);
  }
  std::string rank_of(ThreadId thread) const {
    return thread == no_thread ? "" : std::to_string(run_.trace.rank_of(thread));
  }

  void add_message(const Transfer& transfer) {
    const Message& message = transfer.message;
    if (message.is_paused) return;
    const bool is_matched = message.id != 0;
    messages_.append(fmt::format(
        "{},{},{},{},{},{},{},{},{}\n", rank_of(message.send.thread),
        rank_of(message.receive.thread), message.tag < 0 ? "" : std::to_string(message.tag),
        message.bytes, csv_text(run_.definitions.communicators.label(message.comm)),
        is_matched || transfer.sends() ? std::to_string(message.send.time) : "",
        is_matched && message.receive.time != never ? std::to_string(message.receive.time) : "",
        site_of(message.send.site), site_of(message.receive.site)));
  }

  const mpi::Run& run_;
  const Outline& outline_;
  OutputFile calls_, messages_;
};

std::string states_table(const Trace& trace, const RowStates::Sums& sums) {
  std::string text = "rank,thread,state,time_ns\n";
  for (const ThreadId thread : trace.threads.ids()) {
    for (size_t state = 0; state < extrae::states.size(); ++state) {
      if (sums[thread][state] > 0)
        text += fmt::format("{},{},{},{}\n", trace.rank_of(thread), trace.threads[thread].tid,
                            extrae::states[state].label, sums[thread][state]);
    }
  }
  return text;
}

std::string counters_table(const Trace& trace, const Outline& outline,
                           const CounterTotals::Sums& sums) {
  const size_t counters = std::min(trace.counters.size(), max_counters);
  const auto cells_of = [&](Point point) -> std::string {
    if (point.function == mpi::Function::none) return ",";
    return fmt::format("{},{}", name_of(point.function),
                       point.site == no_site ? "" : csv_text(outline.sites[point.site].place));
  };
  std::string text = "rank,region,from_function,from_site,function,site";
  for (size_t i = 0; i < counters; ++i) text += "," + csv_text(trace.counters[i]);
  text += ",ipc\n";
  for (const ProcessId process : trace.processes.ids()) {
    std::multiset<std::string> lines;
    for (const auto& [stretch, counts] : sums[process].stretches) {
      const std::optional<double> ipc = ipc_of(trace, counts);
      lines.insert(fmt::format("{},{},{},{},{},{}\n", trace.processes[process].world_rank,
                               stretch == CounterTotals::mixed
                                   ? "(several stretches)"
                                   : csv_text(outline.labels[stretch.region]),
                               cells_of(stretch.from), cells_of(stretch.to),
                               fmt::join(std::span(counts.values).first(counters), ","),
                               ipc ? fmt::format("{:.3f}", *ipc) : ""));
    }
    for (const std::string& line : lines) text += line;
  }
  return text;
}

// These take a pass of their own, in which polls are folded as in the report and mpi.prv.
void write_totals(const mpi::Run& run, const fs::path& folder) {
  const Share share(run.trace);
  const Selection all;
  Outline outline(run.trace);
  RowStates states(share, all);
  CounterTotals counters(share, all, outline);
  Anomalies reported_by_the_other_pass;
  Pass{.order = Pass::Order::process}.run(run, outline, {&states, &counters},
                                          reported_by_the_other_pass);
  write_file(folder / "states.csv", states_table(run.trace, states.sums));
  if (!run.trace.counters.empty())
    write_file(folder / "counters.csv", counters_table(run.trace, outline, counters.sums));
}

}  // namespace

void export_csv(const mpi::Run& run, const fs::path& path, Anomalies& anomalies) {
  Outline outline(run.trace);
  CsvTables tables(run, outline, path);
  Pass{.poll_gap = 0}.run(run, outline, {&tables}, anomalies);
  write_totals(run, path);
  const auto [id, date, command] = identity_of(run.trace);
  write_file(path / "run.csv", fmt::format("id,date,command,ranks\n{},{},{},{}\n", id, date,
                                           csv_text(command), run.trace.rank_count));
}

}  // namespace weft
