// A run that a comparison or a study of scaling is given: a trace, or a saved report.
#pragma once

#include "emulator/analysis/report/measurement.hpp"
#include "emulator/analysis/report/report.hpp"

namespace weft {

struct MeasuredRun {
  struct Options {
    bool is_whole = false;
    PictureBudget picture_budget;  // With items, it keeps its measurement.
    // Gives the function that shows the progress on a path.
    std::function<std::function<void(double)>(const fs::path&)> progress;
  };

  // The trace's anomalies become remarks under its name.
  MeasuredRun(const fs::path& path, const Options& options, Anomalies& anomalies);

  Anomalies own;  // Whether a trace is complete follows from these.
  mpi::Run run;
  std::unique_ptr<Measurement> measurement;
  Report report;
};

// Refuses two reports whose times do not cover the same part of a run, or whose runs share almost
// no code.
void check_comparable(const Report& one, const Report& other, bool may_be_unrelated);

}  // namespace weft
