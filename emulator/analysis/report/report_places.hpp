// Where a measurement's things are in its report.
#pragma once

#include "emulator/analysis/report/measurement.hpp"
#include "emulator/analysis/report/report.hpp"

namespace weft {

struct ReportPlaces {
  std::span<const ProcessId> processes;  // In the order of `by_rank`.
  std::span<const int32_t> stretches;    // By activity; -1 for one without any time.
  std::function<int32_t(Point)> site_of;
};

// Without its figures.
FileSite file_site_at(const Outline& outline, Point point);

}  // namespace weft
