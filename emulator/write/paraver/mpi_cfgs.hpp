// The ready configurations of the mpi view.
#pragma once

#include "emulator/write/paraver/mpi_labels.hpp"

namespace weft {

// Only those whose events the run has.
void write_mpi_cfgs(const ViewFolder& folder, const MpiLabels& of);

}  // namespace weft
