// Follows each wait back, through chains of waiting, to the threads and code that caused it.
//
// Since two threads were last level, the late one has been busier, or has itself waited more. The
// first share goes to the code in which it spent longer than the other. The second is handed on to
// the causes of its own waits. This is Scalasca's delay analysis, run forwards on a short history.
#pragma once

#include "emulator/analysis/spans.hpp"

namespace weft {

struct Cause {
  uint32_t thread;
  ActivityId activity;
  int64_t time;
};

class Blame {
 public:
  explicit Blame(size_t threads) : histories_(threads) {}

  // For a span that is not a wait.
  void add_busy(const Span& span) {
    add(span.thread,
        {span.begin, span.end, {span.thread, span.activity, span.end - span.begin}, false});
  }
  // The times add up to the wait's. They are valid until the next call.
  std::span<const Cause> explain(const Span& span, const Wait& wait);

 private:
  struct Entry {
    int64_t begin, end;  // Its time is spread over these, once entries have been merged.
    Cause cause;
    bool is_wait;
  };
  struct History {
    std::vector<Entry> entries;  // By their end.
    int64_t level_at = 0;        // The end of the last wait for all, which merging keeps sharp.
  };

  void add(uint32_t thread, const Entry& entry) {
    History& history = histories_[thread];
    history.entries.push_back(entry);
    if (history.entries.size() == longest_history) [[unlikely]]
      shorten(history);
  }
  static void shorten(History& history);
  void visit(uint32_t thread, int64_t begin, int64_t end, auto take) const;
  void share_out(std::vector<Cause>& weights, int64_t time);

  static constexpr size_t longest_history = 512;
  std::vector<History> histories_;
  std::vector<Cause> excess_, waited_, causes_;
};

}  // namespace weft
