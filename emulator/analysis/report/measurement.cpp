#include "emulator/analysis/report/measurement.hpp"

#include <cereal/types/deque.hpp>

#include "emulator/analysis/replay/ideal_replay.hpp"
#include "emulator/analysis/waits/critical_path.hpp"
#include "emulator/timeline/pass.hpp"
#include "emulator/workers/packing.hpp"

namespace weft {
namespace {

void measure_share(Measurement& measured, const MeasureOptions& options, Anomalies& anomalies,
                   Workers& workers) {
  const Trace& trace = measured.run.trace;
  const Window& window = measured.window;
  const Share share(trace, workers);
  Profile profile(trace, share, window, measured.outline);
  StateTimes times(trace, share, window, measured.outline);
  RowStates row_states(share, window);
  CounterTotals counters(share, window, measured.outline);
  CodeTimes code(trace, share, window, measured.outline);
  WaitCosts waits(trace, share, window, measured.outline);
  CriticalPath path(trace, share, window, measured.outline);
  replay::IdealReplay ideal(measured.run, share, measured.outline);
  std::vector<Listener*> analyses = {&profile, &times, &row_states, &waits, &path};
  if (!trace.counters.empty()) analyses.push_back(&counters);
  if (trace.sample_rate > 0) analyses.push_back(&code);
  if (window.is_all() && trace.has_messages() && !workers.any(!is_complete(trace, anomalies)))
    analyses.push_back(&ideal);

  const auto show_progress = [&](double fraction) {
    if (workers.is_first()) options.progress(fraction);
    return true;
  };
  Pass{.order = Pass::Order::process, .has_spans = true, .window = window, .goes_on = show_progress}
      .run(measured.run, measured.outline, analyses, anomalies, workers);
  window.check_duration(trace, measured.outline.reached);

  measured.profile = merged_on_first(std::move(profile.sums), workers);
  measured.times = merged_on_first(std::move(times.sums), workers);
  measured.row_states = merged_on_first(std::move(row_states.sums), workers);
  measured.counters = merged_on_first(std::move(counters.sums), workers);
  measured.code = merged_on_first(std::move(code.sums), workers);
  measured.waits = merged_on_first(std::move(waits.sums), workers);
  measured.critical_path = std::move(path.path);
  measured.ideal_time = ideal.elapsed;
}

}  // namespace

std::unique_ptr<Measurement> measure(const mpi::Run& run, const MeasureOptions& options,
                                     Anomalies& anomalies, Workers& workers) {
  const Window window = find_window(run.trace, options.selection, workers);
  std::unique_ptr<Measurement> result;
  work_in_shares(team_size(run.trace, workers, options.threads), anomalies, workers,
                 [&](Anomalies& found, Workers& team) {
                   auto measured = std::make_unique<Measurement>(Measurement{run, window});
                   measure_share(*measured, options, found, team);
                   if (team.is_first()) result = std::move(measured);
                 });
  return result;
}

}  // namespace weft
