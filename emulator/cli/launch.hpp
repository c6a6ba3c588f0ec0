// Joins the other workers that an MPI launcher has started.
#pragma once

#include "emulator/workers/workers.hpp"

namespace weft::cli {

// `mpi` is "openmpi", "mpich", or empty for the one that the launcher belongs to.
std::unique_ptr<Workers> join_workers(std::string mpi);

}  // namespace weft::cli
