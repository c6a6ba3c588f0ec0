// How threads divide the mpi view by time.
#pragma once

#include "emulator/trace/trace.hpp"

namespace weft {

struct StretchPlan {
  // 0 allows one thread for each CPU.
  static StretchPlan of(const Trace& trace, int allowed_threads);
  size_t max_size() const;  // Of a stretch's text.

  uint32_t threads = 0;    // 0 if stretches would gain nothing.
  size_t checkpoints = 0;  // Of all processes, in a stretch.
};

}  // namespace weft
