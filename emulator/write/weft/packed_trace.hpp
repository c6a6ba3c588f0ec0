// Writes a run as one file that needs none of its binaries; see read/weft/pack.hpp.
#pragma once

#include "emulator/mpi/run.hpp"

namespace weft {

// `anomalies` are those of opening the run, and get those of reading it.
void write_packed_trace(const mpi::Run& run, const fs::path& path, Anomalies& anomalies);

}  // namespace weft
