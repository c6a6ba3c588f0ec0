#include "emulator/analysis/report/measurement.hpp"

#include "emulator/analysis/report/changes.hpp"
#include "emulator/analysis/report/whole_run.hpp"
#include "emulator/analysis/waits/critical_path.hpp"
#include "emulator/timeline/pass.hpp"
#include "emulator/workers/packing.hpp"

namespace weft {
namespace {

// The first worker chooses them for all.
std::vector<replay::Change> choose_changes(const Measurement& measured,
                                           const replay::ReportReplays& replays, Workers& workers) {
  const replay::Workloads workloads = merged_on_first(replays.workloads(), workers);
  std::vector<replay::Change> changes;
  if (workers.is_first()) changes = find_changes(measured, workloads);
  gather(workers, Workers::To::all, std::exchange(changes, {}),
         [&](uint32_t /*worker*/, auto& found) { changes = std::move(found); });
  return changes;
}

// A gain is counted from the replay that changes nothing, which must come near the run itself.
void add_gains(std::span<replay::Change> changes, std::span<const std::optional<int64_t>> times,
               Measurement& measured) {
  if (changes.empty()) return;
  const int64_t elapsed = measured.end() - measured.begin(), unchanged = times[0].value_or(0);
  if (std::abs(unchanged - elapsed) > elapsed / 10) return;
  for (size_t i = 1; i < changes.size(); ++i)
    measured.gains.emplace_back(std::move(changes[i]), unchanged - times[i].value_or(unchanged));
}

void measure_share(Measurement& measured, const MeasureOptions& options, Anomalies& anomalies,
                   Workers& workers) {
  const Trace& trace = measured.run.trace;
  const Selection& window = measured.window;
  const Share share(trace, workers);
  Profile profile(trace, share, window, measured.outline);
  StateTimes times(trace, share, window, measured.outline);
  RowStates row_states(share, window);
  CounterTotals counters(share, window, measured.outline);
  CodeTimes code(trace, share, window, measured.outline);
  WaitCosts waits(trace, share, window, measured.outline);
  CriticalPath path(trace, share, window, measured.outline);
  OpenmpTimes openmp(share, window, measured.outline);
  TimeSteps steps(trace, window, measured.outline);
  replay::ReportReplays replays(measured.run, share, measured.outline, options.prices_changes);
  std::vector<Listener*> analyses = {&profile, &times, &row_states, &waits, &path, &steps};
  if (trace.models.contains(ModelId::openmp)) analyses.push_back(&openmp);
  if (!trace.counters.empty()) analyses.push_back(&counters);
  if (trace.sample_rate > 0) analyses.push_back(&code);
  if (window.is_all() && trace.has_messages() && !workers.any(!is_complete(trace, anomalies)))
    analyses.push_back(&replays);
  std::optional<Sketcher> sketcher;
  TimeSteps::TakeStep take_step;
  if (options.picture_budget.items > 0) {
    Sketcher* made =
        &sketcher.emplace(trace, share, window, measured.outline, options.picture_budget);
    analyses.push_back(made);
    waits.explained = std::bind_front(&Sketcher::add_spans, made);
    take_step = std::bind_front(&Sketcher::add_step, made);
  }

  const auto show_progress = [&](double fraction) {
    if (workers.is_first()) options.progress(fraction);
    return true;
  };
  Pass{.order = Pass::Order::process,
       .has_spans = true,
       .window = window,
       .goes_on = show_progress,
       .threads = options.threads}
      .run(measured.run, measured.outline, analyses, anomalies, workers);
  window.check_duration(trace, measured.outline.reached);

  measured.profile = merged_on_first(std::move(profile.sums), workers);
  measured.times = merged_on_first(std::move(times.sums), workers);
  measured.row_states = merged_on_first(std::move(row_states.sums), workers);
  measured.counters = merged_on_first(std::move(counters.sums), workers);
  measured.code = merged_on_first(std::move(code.sums), workers);
  measured.waits = merged_on_first(std::move(waits.sums), workers);
  measured.openmp = merged_on_first(std::move(openmp.sums), workers);
  measured.ideal_time = replays.ideal_time;

  // The rest reads the pass's logs. Jobs that take exchanges cannot run beside each other.
  const uint32_t threads = workers.is_alone() ? thread_count(options.threads, 16) : 1;
  std::vector<replay::Change> changes;
  if (options.prices_changes && measured.ideal_time)
    changes = choose_changes(measured, replays, workers);
  std::vector<Job> jobs = replays.prepare(changes, threads, workers);
  jobs.emplace_back([&] { path.walk_back(workers); });
  jobs.emplace_back([&] { steps.divide(take_step); });
  run_side_by_side(threads, jobs);
  add_gains(changes, replays.changed_times(workers), measured);
  measured.critical_path = std::move(path.path);
  measured.steps = merged_on_first(std::move(steps.sums), workers);
  measured.picture_budget = options.picture_budget;
  if (sketcher) measured.sketch = merged_on_first(std::move(sketcher->sums), workers);
}

}  // namespace

std::unique_ptr<Measurement> measure(const mpi::Run& run, const MeasureOptions& options,
                                     Anomalies& anomalies, Workers& workers) {
  const Selection window = options.selection.kept_part(run.trace);
  std::unique_ptr<Measurement> result;
  work_in_shares(team_size(run.trace, workers, options.threads), anomalies, workers,
                 [&](Anomalies& found, Workers& team) {
                   auto measured = std::make_unique<Measurement>(Measurement{run, window});
                   measure_share(*measured, options, found, team);
                   if (team.is_first()) result = std::move(measured);
                 });
  if (run.trace.kept_from > 0) {
    WholeRun whole = total_whole_run(run, window, workers);
    if (result != nullptr) result->whole_run = std::move(whole);
  }
  return result;
}

}  // namespace weft
