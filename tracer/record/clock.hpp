// The two clocks that events are stamped with.
#pragma once

#include <cstdint>
#include <ctime>

#include "tracer/format/layout.hpp"

namespace weft::record {

struct Halves {
  uint32_t low, high;
};

inline Halves read_counter_halves() {
#if defined(__x86_64__)
  Halves ticks;
  asm volatile("rdtsc" : "=a"(ticks.low), "=d"(ticks.high));
  return ticks;
#else
  uint64_t ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return {static_cast<uint32_t>(ticks), static_cast<uint32_t>(ticks >> 32)};
#endif
}

inline uint64_t read_counter() {
  const auto [low, high] = read_counter_halves();
  return uint64_t{high} << 32 | low;
}

// A slice of either clock is about a millisecond. A thread's first event in each takes the general
// path, which looks at the thread's CPU time.
constexpr uint32_t slice_of(Halves clock) {
#if defined(__x86_64__)
  constexpr int bits = 21;
#else
  constexpr int bits = 18;  // The counter is slower there.
#endif
  return clock.high << (32 - bits) | clock.low >> bits;
}
constexpr uint32_t slice_of(uint64_t clock) {
  return slice_of(Halves{static_cast<uint32_t>(clock), static_cast<uint32_t>(clock >> 32)});
}

uint64_t read_nanoseconds(clockid_t clock = CLOCK_MONOTONIC);

// Whether new streams use the counter: only where the kernel keeps time with it, for then it has
// checked that the counter is steady and equal on all CPUs.
bool counter_is_used();

// The time on the clock that new streams use.
inline uint64_t read_clock() { return counter_is_used() ? read_counter() : read_nanoseconds(); }

format::Anchor take_anchor();

// CLOCK_REALTIME less CLOCK_MONOTONIC.
int64_t wall_offset();

}  // namespace weft::record
