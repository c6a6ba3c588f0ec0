// How threads divide the mpi view by time.
#pragma once

#include "emulator/trace/trace.hpp"

namespace weft {

struct PeriodPlan {
  // 0 allows one thread for each CPU.
  static PeriodPlan of(const Trace& trace, int allowed_threads);

  uint32_t threads = 0;  // 0 if periods would gain nothing.
  // As find_seams takes them.
  size_t checkpoints = 0, periods = 0;
};

}  // namespace weft
