// Tells the trace if the program can use a GPU, whose work goes unrecorded.
#pragma once

namespace weft::pmpi {

// Before MPI starts, and before it ends.
void note_gpu_libraries();
// Once it has started: what MPI has loaded for itself says nothing of the program.
void pass_over_gpu_libraries();

}  // namespace weft::pmpi
