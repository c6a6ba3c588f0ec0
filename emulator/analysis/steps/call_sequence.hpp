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

  // The calls are read many times, so they get a log of their own.
  CallSequence(const SpanLog& spans, const Outline& outline) {
    constexpr uint32_t none = UINT32_MAX;
    absl::flat_hash_map<uint64_t, uint32_t> indices;
    std::vector<uint32_t> of_activity;
    for (const Activity& activity : outline.activities.all()) {
      const bool is_call = activity.kind == Activity::Kind::call && is_mpi(activity.to.function);
      if (is_call && indices.try_emplace(activity.to.key(), points.size()).second)
        points.push_back(activity.to);
      of_activity.push_back(is_call ? indices[activity.to.key()] : none);
    }
    // A call's waits are spans of their own, before its last.
    int64_t entry = -1, exit = 0;
    spans.read_forwards([&](const Span& span) {
      const uint32_t point = of_activity[span.activity];
      if (point != none && entry < 0) entry = span.begin;
      if (point == none || span.partner != no_thread) return true;
      char* out = put_varint(put_varint(calls_.room(), point), entry - exit);
      calls_.add_until(put_varint(out, span.end - entry));
      exit = span.end;
      entry = -1;
      return true;
    });
  }

  // Until `take` returns false.
  void visit(auto take) const {
    std::vector<char> bytes;
    Item call{};
    for (size_t block = 0; block < calls_.blocks(); ++block) {
      calls_.read(block, bytes);
      for (const char* in = bytes.data(), *end = in + bytes.size(); in != end;) {
        call.point = static_cast<uint32_t>(take_varint(in));
        call.entry = call.exit + static_cast<int64_t>(take_varint(in));
        call.exit = call.entry + static_cast<int64_t>(take_varint(in));
        if (!take(call)) return;
      }
    }
  }

  std::vector<Point> points;

 private:
  BlockLog calls_;
};

}  // namespace weft
