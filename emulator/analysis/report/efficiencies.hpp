// POP's efficiencies of a run and of each of its programs, and the tracer's own share.
#pragma once

#include "emulator/analysis/report/measurement.hpp"
#include "emulator/analysis/report/report.hpp"

namespace weft {

// `processes` are in the order of the report's `by_rank`, which must be filled.
void add_efficiencies(const Measurement& measured, std::span<const ProcessId> processes,
                      Report& report);
void add_tracer_cost(const Measurement& measured, std::span<const ProcessId> processes,
                     Report& report);

}  // namespace weft
