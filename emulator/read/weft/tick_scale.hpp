// Turns a host's counter ticks into nanoseconds.
//
// All streams of a host share one scale, so the error of an anchor cannot reorder their events.
#pragma once

#include <vector>

#include "tracer/format/layout.hpp"

namespace weft {

class TickScale {
 public:
  explicit TickScale(std::vector<format::Anchor> anchors);

  // A straight piece of the scale.
  struct Segment {
    uint64_t first_tick = 0, tick_count = 0;  // Where it applies.
    format::Anchor origin{};
    double nanoseconds_a_tick = 1;

    bool covers(uint64_t tick) const { return tick - first_tick < tick_count; }
    int64_t operator()(uint64_t tick) const {
      const auto ticks = static_cast<double>(static_cast<int64_t>(tick - origin.ticks));
      return static_cast<int64_t>(origin.nanoseconds +
                                  static_cast<int64_t>(ticks * nanoseconds_a_tick));
    }
  };

  Segment segment_at(uint64_t tick) const;

  // Closer anchors say more about their own error than about the counter's rate.
  static constexpr uint64_t least_spacing = 100'000'000;

 private:
  std::vector<format::Anchor> anchors_;
};

}  // namespace weft
