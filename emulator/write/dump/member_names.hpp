// Short names for the ranks at the ends of messages.
#pragma once

#include "emulator/mpi/run.hpp"

namespace weft {

// A world rank, as "3", or "1:3" in job 1.
std::string short_name(const Process& process);
// The world rank in a slot; "?" if that process is not in the trace.
std::string member_name(const mpi::Run& run, CommId id, int32_t slot);

}  // namespace weft
