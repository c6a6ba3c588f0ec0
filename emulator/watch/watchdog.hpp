// Looks at a running job's trace, explains it when nothing moves, and ends a deadlock.
#pragma once

#include <chrono>

#include "emulator/watch/job.hpp"

namespace weft::watch {

using Clock = std::chrono::steady_clock;

// What one look leaves for the next. It is plain data, since each look is a process of its own.
struct Watch {
  Clock::duration limit{};
  Clock::time_point next_look, quiet_since;
  int64_t progress = -1;  // Changes whenever a rank moves.
  bool has_told = false;  // Of this silence.
  bool suspects_deadlock = false, has_ended_job = false;
};

// `command` is the process that `weft run` has started.
void look(const Job& job, pid_t command, Watch& watch);

}  // namespace weft::watch
