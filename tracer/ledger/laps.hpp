// Finds the laps of a tight loop: stretches of whole calls whose records repeat byte for byte.
//
// From the second on, all laps have the same effects. So the ledger follows a few of them call by
// call, and of the others reads only the clocks.
#pragma once

#include <cstring>

#include "tracer/ledger/records.hpp"

namespace weft::ledger {

// A place among a buffer's records.
struct Position {
  Bytes rest;
  const uint32_t* clock;  // The last one taken. They go downwards.
};

struct Lap {
  // The last two are followed, so that what a checkpoint carries has its latest times.
  static constexpr size_t followed_at_the_end = 2;

  size_t bytes = 0, calls = 0;

  // Whether this many come next that are as the one before, and end by that low half of a clock.
  bool comes(size_t times, const Position& at, uint64_t until) const {
    return times * bytes <= at.rest.size() &&
           std::memcmp(at.rest.data(), at.rest.data() - bytes, times * bytes) == 0 &&
           *(at.clock - 2 * times * calls) <= until;
  }
  size_t count(Position at, uint64_t until) const {
    size_t found = 0;
    for (size_t step = 1; step > 0;) {
      if (comes(step, at, until)) {
        pass(step, at);
        found += std::exchange(step, 2 * step);
      } else {
        step /= 4;
      }
    }
    return found;
  }
  void pass(size_t times, Position& at) const {
    at = {at.rest.subspan(times * bytes), at.clock - 2 * times * calls};
  }
  // Of one of its calls, summed over the next laps.
  int64_t ticks_of(size_t call, size_t times, const Position& at) const {
    int64_t ticks = 0;
    for (size_t before = 2 * call; times-- > 0; before += 2 * calls)
      ticks += int64_t{*(at.clock - before - 2)} - *(at.clock - before - 1);
    return ticks;
  }
};

// Brent's search for a cycle: it waits for one call to come again, and each time for twice as long.
class LapFinder {
 public:
  // Before each call. The lap that ends here, if enough more follow to be worth it; else empty.
  [[gnu::always_inline]] Lap look(const Position& at, uint64_t until) {
    constexpr size_t least_laps = 3 + Lap::followed_at_the_end, least_bytes = 4096;
    const auto head = load<uint64_t>(at.rest);
    if (calls_left_-- == 0) [[unlikely]] {
      calls_left_ = patience_ *= 2;
      first_ = at;
      head_ = head;
    } else if (head == head_) {
      const Lap lap{first_.rest.size() - at.rest.size(), patience_ - calls_left_};
      if (lap.comes(std::max(least_laps, least_bytes / lap.bytes), at, until)) return lap;
    }
    return {};
  }
  // After anything that a lap cannot hold.
  void restart() {
    calls_left_ = 0;
    patience_ = 32;
  }

 private:
  Position first_{};
  uint64_t head_ = 0;
  size_t patience_ = 32, calls_left_ = 0;
};

// Other facts change more than counts.
[[gnu::always_inline]] inline bool may_be_in_a_lap(const Facts& facts) {
  using namespace event;  // NOLINT(google-build-using-namespace): this is a list of them.
  return facts.has_only<Send, Receive, Probe, Status, NewRequest, Start, Await, Completed, Observed,
                        Succeeded, Collective, Amount, Shares, Operator, Transfer>();
}

}  // namespace weft::ledger
