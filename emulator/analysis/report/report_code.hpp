// The report's tables of functions, from the samples.
#pragma once

#include "emulator/analysis/report/measurement.hpp"
#include "emulator/analysis/report/report.hpp"

namespace weft {

// Once the report has its stretches. `processes` are in the order of `by_rank`, and `stretches`
// gives each activity's index, or -1.
void add_code(const Measurement& measured, std::span<const ProcessId> processes,
              std::span<const int32_t> stretches, Report& report);

// A sentence on how to get lines for the binary that most needs them, or nothing.
std::string advice_on_lines(const Measurement& measured, const Report& report);

}  // namespace weft
