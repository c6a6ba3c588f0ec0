// Divides a run into periods of time that can be read apart, each from its own checkpoints.
#pragma once

#include "emulator/mpi/run.hpp"

namespace weft {

// The times between periods, in rising order; the last ones may lie beyond the run's end.
// `periods` of them span about `checkpoints` checkpoints, counted over all processes. That must be
// at least the number of processes.
std::vector<int64_t> find_seams(const Trace& trace, int64_t origin, size_t checkpoints,
                                size_t periods);

// The run as read from the last checkpoints before `from`, with the definitions up to `until`.
// Its communicators have ids of their own.
mpi::Run part_of_run(const mpi::Run& whole, int64_t origin, int64_t from, int64_t until,
                     Anomalies& anomalies);

}  // namespace weft
