// Divides a run into stretches of time that can be read apart, each from its own checkpoints.
#pragma once

#include "emulator/mpi/run.hpp"

namespace weft {

// The times between stretches, each of which has about that many checkpoints of all processes.
// Each follows closely on a checkpoint of as many processes as can be.
std::vector<int64_t> find_seams(const Trace& trace, int64_t origin, size_t checkpoints);

// The run as read from the last checkpoints before `from`, with the definitions up to `until`.
// Its communicators have ids of their own.
mpi::Run part_of_run(const mpi::Run& whole, int64_t origin, int64_t from, int64_t until,
                     Anomalies& anomalies);

}  // namespace weft
