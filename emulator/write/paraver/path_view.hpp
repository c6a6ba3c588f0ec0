// Writes the critical path as a Paraver trace, with the rows of the mpi view.
#pragma once

#include "emulator/analysis/report/measurement.hpp"
#include "emulator/write/paraver/prv_file.hpp"
#include "emulator/write/paraver/view_folder.hpp"

namespace weft {

// Returns the path of the .prv.
fs::path write_path_view(const Measurement& measurement, const Destination& destination,
                         const ViewFolder& folder);

}  // namespace weft
