// One self-contained HTML file that shows a run, or two beside each other.
#pragma once

#include "emulator/analysis/diff/comparison.hpp"
#include "emulator/analysis/report/measurement.hpp"

namespace weft {

struct ShownRun {
  const Report* report;
  const Measurement* measurement;  // Null for a saved report, which has no timeline.
  const Anomalies* anomalies;      // Those that its measurement has found.
  bool shows_source = false;
};

// With a comparison there are two runs, the base first. The file stays under 10 MB.
void write_html_page(const fs::path& path, std::span<const ShownRun> runs,
                     const Comparison* comparison = nullptr);

}  // namespace weft
