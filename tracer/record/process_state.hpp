// What a process has recorded so far. A forked child that starts a trace of its own starts it
// afresh.
#pragma once

#include <atomic>
#include <memory>

namespace weft::record {

// Counts the forks between the first recording process and this one.
inline constinit std::atomic<int> generation = 0;

// Made at its first use in each process. It is never destroyed: other threads may record until the
// process is gone, and a parent's may be locked by a thread that the child lacks.
template <class State>
State& of_this_process() {
  struct Owned {
    int generation;
    State state{};
  };
  static std::atomic<Owned*> current;
  Owned* owned = current;
  if (owned != nullptr && owned->generation == generation) return owned->state;
  std::unique_ptr<Owned> fresh(new Owned{generation});
  if (current.compare_exchange_strong(owned, fresh.get())) owned = fresh.release();
  return owned->state;
}

}  // namespace weft::record
