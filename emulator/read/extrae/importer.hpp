// Reads a Paraver trace with Extrae's numbering, as Extrae and weft's mpi view have it.
#pragma once

#include "emulator/trace/trace.hpp"

namespace weft {

Trace read_extrae_trace(const fs::path& path, Anomalies& anomalies);

}  // namespace weft
