// How threads divide the mpi view by time.
#pragma once

#include "emulator/trace/trace.hpp"

namespace weft {

struct StretchPlan {
  // 0 allows one thread for each CPU.
  static StretchPlan of(const Trace& trace, int allowed_threads);

  uint32_t threads = 0;  // 0 if stretches would gain nothing.
  // The time in which all processes together make so many checkpoints has so many stretches.
  size_t checkpoints = 0, stretches = 0;
};

}  // namespace weft
