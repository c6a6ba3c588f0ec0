// One self-contained HTML file that shows a run, or two beside each other.
#pragma once

#include "emulator/analysis/check/verdict.hpp"
#include "emulator/analysis/diff/comparison.hpp"
#include "emulator/analysis/report/measurement.hpp"

namespace weft {

// For the measurement of each run of a page.
constexpr PictureBudget picture_budget(size_t runs) { return {800'000 / runs}; }

// It takes a pass of its own, which may run beside the measurement.
struct CheckOfPage {
  // Both stay empty unless the selection is all of a run that can be checked.
  void check(const mpi::Run& run, const Selection& selection, Anomalies of_opening);

  std::optional<Verdict> verdict;
  std::optional<Snapshot> end;  // Of an incomplete trace.
};

struct ShownRun {
  const Report* report;
  const Measurement* measurement;  // Null for a saved report, which has no timeline.
  const mpi::Run* run;             // With all its events, which a worker's lacks.
  CheckOfPage checked;
  bool shows_source = false;
};

// With a comparison there are two runs, the base first. The file stays under 10 MB.
void write_html_page(const fs::path& path, std::span<const ShownRun> runs,
                     const Comparison* comparison = nullptr);

}  // namespace weft
