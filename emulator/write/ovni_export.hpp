// Writes a trace in ovni's format 3, as stock ovniemu accepts it.
#pragma once

#include "emulator/mpi/run.hpp"

namespace weft {

// Leaves out what ovni has no event for. The folder must not exist, and appears only once it is
// whole.
void export_ovni(const mpi::Run& run, const fs::path& folder, Anomalies& anomalies);

}  // namespace weft
