// Chooses the checkpoints at which the processes' events are read, so that what comes before a
// window costs nothing.
#pragma once

#include "emulator/mpi/run.hpp"

namespace weft {

// The time that all others count from.
int64_t find_origin(const Trace& trace, Workers& workers);

// The same as `seek`, for the trace's last instant. It needs no common clock, and leaves the
// definitions to be read.
void seek_end(Trace& trace, Workers& workers, int checkpoints_back = 1);

// Also reads the definitions. Each message that ends in the window then has its send, unless that
// is dropped.
void seek(mpi::Run& run, int64_t from, int64_t to, Anomalies& anomalies, Workers& workers);

// Sets the trace's `kept_from` and `read_from`.
void note_starts(Trace& trace, Workers& workers);

}  // namespace weft
