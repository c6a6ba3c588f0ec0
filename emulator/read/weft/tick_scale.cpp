#include "emulator/read/weft/tick_scale.hpp"

#include <algorithm>

namespace weft {
namespace {

double rate(format::Anchor from, format::Anchor to) {
  if (to.ticks == from.ticks) return 1;
  return static_cast<double>(to.nanoseconds - from.nanoseconds) /
         static_cast<double>(to.ticks - from.ticks);
}

}  // namespace

TickScale::TickScale(std::vector<format::Anchor> anchors) {
  std::erase_if(anchors, [](format::Anchor anchor) { return anchor.ticks == 0; });
  std::ranges::sort(anchors, {}, &format::Anchor::ticks);
  for (const format::Anchor anchor : anchors) {
    if (!anchors_.empty() && (anchor.nanoseconds <= anchors_.back().nanoseconds ||
                              anchor.ticks == anchors_.back().ticks)) {
      continue;
    }
    // The last one kept moves on until it is far enough from the one before.
    const size_t kept = anchors_.size();
    if (kept >= 2 &&
        anchors_[kept - 1].nanoseconds - anchors_[kept - 2].nanoseconds < least_spacing) {
      anchors_.pop_back();
    }
    anchors_.push_back(anchor);
  }
}

TickScale::Segment TickScale::segment_at(uint64_t tick) const {
  if (anchors_.empty()) return {0, UINT64_MAX};
  const auto next = std::ranges::upper_bound(anchors_, tick, {}, &format::Anchor::ticks);
  const format::Anchor first = anchors_.front(), last = anchors_.back();
  if (next == anchors_.begin()) return {0, first.ticks, first, rate(first, last)};
  if (next == anchors_.end()) return {last.ticks, ~last.ticks, last, rate(first, last)};
  const format::Anchor previous = next[-1];
  return {previous.ticks, next->ticks - previous.ticks, previous, rate(previous, *next)};
}

}  // namespace weft
