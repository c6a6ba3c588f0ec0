// Converts a trace to Paraver views.
#pragma once

#include "emulator/mpi/matcher.hpp"
#include "emulator/mpi/run.hpp"
#include "emulator/order/poll_folding.hpp"
#include "emulator/trace/selection.hpp"
#include "emulator/write/paraver/period_plan.hpp"

namespace weft {

struct Conversion {
  fs::path folder;
  std::set<std::string> views;  // Empty for all that apply.
  int threads = 0;
  int64_t poll_gap = gaps_by_evidence;
  bool breakdowns = false;
  std::function<void(double fraction)> progress = [](double) {};
  Selection selection;  // The views then start at the beginning of its window.
  bool compresses = false;
  // Once, with an estimate of their bytes, before the files pass `large_output`.
  std::function<void(int64_t bytes)> warn_of_size = [](int64_t) {};
  int64_t large_output = 1'000'000'000;
  std::optional<PeriodPlan> periods;  // In place of what suits the trace and the threads.
};

struct ConversionResult {
  bool is_whole = true;  // If not, the counts are of what the window needed.
  uint64_t events = 0;
  int64_t duration = 0;
  std::optional<mpi::MessageCounts> messages;  // With the mpi view.
  uint64_t collectives = 0;
  int64_t periods_until = 0;  // How much of the mpi view threads have divided by time.
  std::string bursts;
  std::vector<fs::path> files;
  bool replaces_another_run = false;
};

// All workers call it together. Only the first gets the whole result.
ConversionResult convert(const mpi::Run& run, const Conversion& conversion, Anomalies& anomalies,
                         Workers& workers = Workers::alone());

}  // namespace weft
