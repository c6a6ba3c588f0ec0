// Reads the .pcf and the .row beside a Paraver trace.
#pragma once

#include "emulator/trace/trace.hpp"

namespace weft {

// The labels of values, by event type. A missing file gives none.
using ParaverLabels = std::map<int64_t, std::map<int64_t, std::string>>;
ParaverLabels read_pcf(const fs::path& path);

// The names of the nodes. A missing file gives none.
std::vector<std::string> read_node_names(const fs::path& path);

}  // namespace weft
