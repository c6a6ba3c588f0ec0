// The kernel's context switches and counters for the calling thread, as WEFT_PERF asks.
#pragma once

#include <cstdint>

namespace weft::record {

bool wants_perf();

// A compute burst runs from the exit of one MPI call to the entry of the next. The edge of a region
// or of an OpenMP construct splits it in two.
//
// Paraver gives a count to the time before it, so the event that ends a burst must have the same
// clock. These return that clock, which may be `now`.
uint64_t end_burst(uint64_t clock);
uint64_t split_burst();
void begin_burst();

// Moves the switches that the kernel has logged into the stream.
void collect_context_switches();

}  // namespace weft::record
