// Reads an MPE log, merged or one process's own.
#pragma once

#include "emulator/trace/trace.hpp"

namespace weft {

Trace read_clog2_trace(const fs::path& path, Anomalies& anomalies);

}  // namespace weft
