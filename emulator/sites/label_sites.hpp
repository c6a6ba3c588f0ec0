// Names the place in the source in labels that hold an address, as those of OpenMP constructs do.
#pragma once

#include "emulator/sites/sites.hpp"

namespace weft {

struct PlacedLabel {
  std::string text;  // "parallel at heat.c:30".
  Site site;         // Empty for a label without an address.
};
PlacedLabel place_label(Sites& sites, ProcessId process, const std::string& label);

// The result takes a process and a label, and leaves other labels as they are.
std::function<std::string(ProcessId, std::string)> label_sites(const Trace& trace,
                                                               const Modules& modules,
                                                               Anomalies& anomalies);

}  // namespace weft
