// Weighs the evidence on whether the gaps between some polls are work or waiting.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace weft {

struct PollGaps {
  // A gap that calls sched_yield, and is on the CPU for less than this, does nothing else.
  static constexpr int64_t longest_yield = 50'000;

  int64_t count = 0, time = 0;  // Without flushes, samples and the gaps that only yield.
  int64_t in_polls = 0, polls = 0;
  int64_t ready = 0, asleep = 0;   // The parts of `time` without a CPU.
  bool was_asleep_before = false;  // The last time at this site. Short naps are told of late.
  bool is_in_python = false;

  // One turn of a loop that does nothing but poll, and perhaps read a clock, on that machine.
  int64_t idle_turn(double event_cost) const {
    constexpr int64_t least = 200, events_worth = 16, slowness_of_python = 15;
    const int64_t native = std::max<int64_t>(least, std::llround(events_worth * event_cost));
    return std::max(is_in_python ? slowness_of_python * native : native,
                    in_polls / std::max<int64_t>(2 * polls, 1));
  }

  bool is_mostly_asleep() const {
    constexpr int64_t going_to_sleep = 20'000, untold = 2'000'000;
    const int64_t awake = time - ready - asleep;
    if (asleep == 0) return was_asleep_before && time < untold;
    // On a virtual machine, a nap can at times cost as much CPU time as it lasts. That must not end
    // a wait which has begun.
    const int64_t in_proportion = was_asleep_before ? asleep : asleep / 4;
    return awake <= std::max(count * going_to_sleep, in_proportion) + std::min(asleep, untold / 2);
  }

  bool are_waiting(double event_cost) const {
    constexpr int64_t cold_start = 2000;
    return time - ready <= count * idle_turn(event_cost) + cold_start || is_mostly_asleep();
  }
};

}  // namespace weft
