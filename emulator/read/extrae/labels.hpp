// Reads the .pcf and the .row beside a Paraver trace.
#pragma once

#include "emulator/trace/trace.hpp"

namespace weft {

// By event type. A missing file gives none.
struct ParaverLabels {
  std::map<int64_t, std::string> titles;
  std::map<int64_t, std::map<int64_t, std::string>> values;
};
ParaverLabels read_pcf(const fs::path& path);

// The names of the nodes. A missing file gives none.
std::vector<std::string> read_node_names(const fs::path& path);

}  // namespace weft
