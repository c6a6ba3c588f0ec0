// Records the time in which a thread does not run, and what may have kept it from a CPU.
#pragma once

#include "tracer/events/payloads.hpp"
#include "tracer/record/clock.hpp"

namespace weft::record {

struct CpuWatch {
  uint32_t slice = UINT32_MAX;
  uint64_t wall = 0, running = 0, ready = 0;  // At the last look, in nanoseconds.
  event::CpusAllowed allowed{};
  uint64_t yielded_at = 0;  // The end of the buffer's records after the last Yields.
};
[[gnu::tls_model("initial-exec")]] extern constinit thread_local CpuWatch cpu_watch;

inline bool is_new_slice(uint64_t clock) { return slice_of(clock) != cpu_watch.slice; }

// For a busy thread that has room for a record, before an event with this clock. It is safe in a
// signal handler.
void note_time_off_cpu(format::BufferHeader* buffer, uint64_t clock) noexcept;

// A loop of polls that yields has nothing else to do.
void note_yield() noexcept;

event::CpusAllowed allowed_cpus();

}  // namespace weft::record
