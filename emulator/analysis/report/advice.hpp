// Puts what each change would save into words.
#pragma once

#include "emulator/analysis/report/report_places.hpp"

namespace weft {

// Last, as it names what the other tables have found.
void add_advice(const Measurement& measured, const ReportPlaces& places, Report& report);

}  // namespace weft
