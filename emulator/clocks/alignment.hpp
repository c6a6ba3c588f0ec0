// Aligns the looms' clocks by the causality of the trace's own messages and collectives.
#pragma once

#include "emulator/mpi/definitions.hpp"

namespace weft::mpi {

// Refines each loom's correction, which starts from the wall clock. Returns an account in words.
std::string align_clocks(Trace& trace, const Definitions& definitions, Anomalies& anomalies);

// The name of the anomaly that a message arrives before it is sent. On one host it is not clocks.
std::string_view cause_of_early_arrivals(const Trace& trace);

}  // namespace weft::mpi
