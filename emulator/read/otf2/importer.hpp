// Reads an OTF2 archive, as Score-P and weft write them.
#pragma once

#include "emulator/trace/trace.hpp"

namespace weft {

// That of a path which is one, or of a folder which holds exactly one.
std::optional<fs::path> find_otf2_anchor(const fs::path& path);

Trace read_otf2_trace(const fs::path& anchor, Anomalies& anomalies);

}  // namespace weft
