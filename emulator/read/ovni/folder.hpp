// Reads a trace that libovni recorded.
#pragma once

#include "emulator/trace/trace.hpp"

namespace weft {

Trace read_ovni_trace(const fs::path& folder, Anomalies& anomalies);

}  // namespace weft
