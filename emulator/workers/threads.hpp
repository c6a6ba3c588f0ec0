// The ways in which a command uses threads: as workers, for separate jobs, or as a pipeline.
#pragma once

#include "emulator/workers/workers.hpp"

namespace weft {

// At most `useful`, the CPUs that this process may use, and `allowed` unless that is 0.
uint32_t thread_count(int allowed, uint32_t useful);

// Runs `work` on this many threads, as workers. The calling thread is the first. Throws what the
// first one to fail has thrown.
void work_as_team(uint32_t count, const std::function<void(Workers&)>& work);

// Each free thread takes the next job. Throws the failure of the earliest job that has one.
using Job = std::function<void()>;
void run_side_by_side(uint32_t threads, std::span<const Job> jobs);

// Brings memory into this core's cache, ahead of writes. Another thread of a pipeline has read it
// last, and without this each write would wait for that one's core. Any address will do.
void claim_for_writing(const void* memory, size_t size);

// Batches go through four stages, each batch in a slot. Spare slots keep the threads from waiting.
struct Pipeline {
  std::function<bool(uint32_t slot)> fill;     // One at a time; false at the end.
  std::function<void(uint32_t slot)> prepare;  // Beside anything else; may be empty.
  // One at a time, in the order of filling. False makes it the last: what has been filled since
  // counts for nothing, and neither does a failure in that.
  std::function<bool(uint32_t slot)> deliver;
  std::function<void(uint32_t slot)> follow_up;  // One at a time, in that order; may be empty.

  void run(uint32_t threads, uint32_t slots) const;
};

}  // namespace weft
