// One thread's calls in their order, read from a log of its spans.
#pragma once

#include "emulator/analysis/waits/span_log.hpp"
#include "emulator/timeline/outline.hpp"

namespace weft {

class CallSequence {
 public:
  struct Item {
    uint32_t point;  // An index of `points`.
    int64_t entry, exit;
  };

  CallSequence(const SpanLog& spans, const Outline& outline) : spans_(spans) {
    absl::flat_hash_map<uint64_t, uint32_t> indices;
    for (const Activity& activity : outline.activities.all()) {
      const bool is_call = activity.kind == Activity::Kind::call && is_mpi(activity.to.function);
      if (is_call && indices.try_emplace(activity.to.key(), points.size()).second)
        points.push_back(activity.to);
      of_activity_.push_back(is_call ? indices[activity.to.key()] : none);
    }
  }

  // Until `take` returns false. A call's waits are spans of their own, before its last.
  void visit(auto take) const {
    int64_t entry = -1;
    spans_.read_forwards([&](const Span& span) {
      const uint32_t point = of_activity_[span.activity];
      if (point == none) return true;
      if (entry < 0) entry = span.begin;
      return span.partner != no_thread || take(Item{point, std::exchange(entry, -1), span.end});
    });
  }

  std::vector<Point> points;

 private:
  static constexpr uint32_t none = UINT32_MAX;

  const SpanLog& spans_;
  std::vector<uint32_t> of_activity_;
};

}  // namespace weft
