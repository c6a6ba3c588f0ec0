// Finds why threads have had to wait for a CPU.
#pragma once

#include "emulator/analysis/report/measurement.hpp"

namespace weft {

// A clause, on the host of the thread that has waited longest.
std::string explain_lack_of_cpus(const Measurement& measured, std::span<const ProcessId> processes);

}  // namespace weft
