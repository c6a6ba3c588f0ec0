// One pass over a run that feeds every analysis behind a report.
#pragma once

#include "emulator/analysis/replay/report_replays.hpp"
#include "emulator/analysis/report/code_times.hpp"
#include "emulator/analysis/report/counter_totals.hpp"
#include "emulator/analysis/report/openmp_times.hpp"
#include "emulator/analysis/report/profile.hpp"
#include "emulator/analysis/report/row_states.hpp"
#include "emulator/analysis/report/state_times.hpp"
#include "emulator/analysis/report/whole_run.hpp"
#include "emulator/analysis/sketch/sketch.hpp"
#include "emulator/analysis/steps/time_steps.hpp"
#include "emulator/analysis/waits/span_log.hpp"
#include "emulator/analysis/waits/wait_costs.hpp"
#include "emulator/mpi/run.hpp"
#include "emulator/trace/selection.hpp"

namespace weft {

struct Measurement {
  const mpi::Run& run;
  Selection window;
  Outline outline{run.trace, window.is_whole};
  Profile::Sums profile;
  StateTimes::Sums times;
  RowStates::Sums row_states;
  CounterTotals::Sums counters;
  CodeTimes::Sums code;
  WaitCosts::Sums waits;
  OpenmpTimes::Sums openmp;
  TimeSteps::Sums steps;
  SpanLog critical_path;  // Read backwards, it runs from the start to the end.
  // On an ideal network; known for all of a complete run with messages.
  std::optional<int64_t> ideal_time;
  std::vector<std::pair<replay::Change, int64_t>> gains;  // Likewise, if they are asked for.
  std::optional<WholeRun> whole_run;                      // If events are dropped.
  Sketch sketch;                                          // If it is asked for.
  PictureBudget picture_budget;

  // The window, as far as it lies in the outline's bounds.
  int64_t begin() const { return outline.bounds.within(window).first; }
  int64_t end() const { return outline.bounds.within(window).second; }
};

struct MeasureOptions {
  Selection selection;
  std::function<void(double fraction)> progress = [](double) {};
  int threads = 0;  // They are the workers, where that pays. 0 allows one for each CPU.
  bool prices_changes = false;
  PictureBudget picture_budget;  // Without items, there is no sketch.
};

// Only the first worker gets it.
std::unique_ptr<Measurement> measure(const mpi::Run& run, const MeasureOptions& options,
                                     Anomalies& anomalies, Workers& workers = Workers::alone());

}  // namespace weft
