// The two ways in which a command uses threads: as workers, or as a pipeline.
#pragma once

#include "emulator/workers/workers.hpp"

namespace weft {

// At most `useful`, the CPUs that this process may use, and `allowed` unless that is 0.
uint32_t thread_count(int allowed, uint32_t useful);

// Runs `work` on this many threads, as workers. The calling thread is the first. Throws what the
// first one to fail has thrown.
void work_as_team(uint32_t count, const std::function<void(Workers&)>& work);

// Batches go through three stages, each batch in a slot. Spare slots keep the threads from waiting.
struct Pipeline {
  std::function<bool(uint32_t slot)> fill;     // One at a time; false at the end.
  std::function<void(uint32_t slot)> prepare;  // Beside anything else; may be empty.
  // One at a time, in the order of filling. After a false, the other slots are filled once more,
  // however the threads' times fall, and nothing is delivered.
  std::function<bool(uint32_t slot)> deliver;

  void run(uint32_t threads, uint32_t slots) const;
};

}  // namespace weft
