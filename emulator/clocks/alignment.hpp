// Aligns the looms' clocks by the causality of the trace's own messages and collectives.
#pragma once

#include "emulator/mpi/run.hpp"

namespace weft::mpi {

// Refines each loom's correction, which starts from the wall clock, and gives an account in words.
// The fit is kept beside the trace. `threads` is as for team_size.
void align_clocks(Run& run, int threads, Anomalies& anomalies, Workers& workers);
// If so, align_clocks reads no events, and needs no definitions.
bool has_saved_fit(const Trace& trace, Workers& workers);

// The anomaly that a message arrives before it is sent. On one host it is not clocks.
Anomaly cause_of_early_arrivals(const Trace& trace);

}  // namespace weft::mpi
