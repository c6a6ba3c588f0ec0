// The report's figures of the main loop.
#pragma once

#include "emulator/analysis/report/report_places.hpp"

namespace weft {

void add_steps(const Measurement& measured, const ReportPlaces& places, Report& report);

}  // namespace weft
