// The kernel's context switches and counters for the calling thread, as WEFT_PERF asks.
#pragma once

namespace weft::record {

bool wants_perf();

// A compute burst runs from the exit of one MPI call to the entry of the next.
void end_burst();
void begin_burst();

// Moves the switches that the kernel has logged into the stream.
void collect_context_switches();

}  // namespace weft::record
