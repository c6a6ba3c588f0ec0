// The report's tables of files' sites, OpenMP's regions, time steps and advice.
#pragma once

#include "emulator/analysis/report/measurement.hpp"
#include "emulator/analysis/report/report.hpp"

namespace weft {

// Where a measurement's things are in its report.
struct ReportPlaces {
  std::span<const ProcessId> processes;  // In the order of `by_rank`.
  std::span<const int32_t> stretches;    // By activity; -1 for one without any time.
  std::function<int32_t(Point)> site_of;
};

// Without its figures.
FileSite file_site_at(const Outline& outline, Point point);

void add_openmp(const Measurement& measured, const ReportPlaces& places, Report& report);
void add_steps(const Measurement& measured, const ReportPlaces& places, Report& report);
// Last, as it names what the other tables have found.
void add_advice(const Measurement& measured, const ReportPlaces& places, Report& report);

}  // namespace weft
