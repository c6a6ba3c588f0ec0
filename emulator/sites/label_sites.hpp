// Names the place in the source in labels that hold an address, as those of OpenMP constructs do.
#pragma once

#include "emulator/sites/modules.hpp"
#include "emulator/trace/trace.hpp"

namespace weft {

// The result takes a process and a label, and leaves other labels as they are.
std::function<std::string(ProcessId, std::string)> label_sites(const Trace& trace,
                                                               const Modules& modules,
                                                               Anomalies& anomalies);

}  // namespace weft
