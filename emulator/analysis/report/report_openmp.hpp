// The report's tables of OpenMP's parallel regions and serial parts.
#pragma once

#include "emulator/analysis/report/report_places.hpp"

namespace weft {

void add_openmp(const Measurement& measured, const ReportPlaces& places, Report& report);

}  // namespace weft
