// Calls made before MPI starts, such as MPI_Initialized. They wait in memory, because a process
// that never starts MPI must write nothing.
#pragma once

#include "tracer/events/mpi_functions.hpp"

namespace weft::pmpi {

void begin_early_call(uint64_t site);
void end_early_call(mpi::Function function);

// Starts the recording with the calling thread's early calls.
void start_with_early_calls();

}  // namespace weft::pmpi
