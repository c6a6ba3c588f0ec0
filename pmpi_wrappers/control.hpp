// Whether the process's recording is paused.
#pragma once

namespace weft::pmpi {

// As the MPI standard suggests for MPI_Pcontrol: 0 pauses, 1 resumes and 2 flushes.
void control(int level);
// Pauses if the settings ask for that at the start.
void apply_start_setting();

}  // namespace weft::pmpi
