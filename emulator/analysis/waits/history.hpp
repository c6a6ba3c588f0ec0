// What a thread has lately been busy with or waited for, in less detail the longer ago.
#pragma once

#include <optional>

#include "emulator/timeline/things.hpp"

namespace weft {

struct Cause {
  ThreadId thread;
  ActivityId activity;
  int64_t time;
};

inline int64_t scaled(int64_t time, int64_t part, int64_t whole) {
  return part == whole
             ? time
             : static_cast<int64_t>(static_cast<double>(time) * static_cast<double>(part) /
                                    static_cast<double>(whole));
}

class History {
 public:
  struct Entry {
    int64_t begin, end;  // Its time is spread over these, once entries have been merged.
    ThreadId thread;
    uint32_t activity : 31, is_wait : 1;
    int64_t time;

    Cause cause() const { return {thread, ActivityId{activity}, time}; }
  };

  void add(const Span& span, const Cause& cause, bool is_wait) {
    // Thousands of these are nearly full at once, so they do not double.
    if (entries_.size() == entries_.capacity()) [[unlikely]]
      entries_.reserve(entries_.size() + entries_.size() / 4 + 32);
    Entry& entry = entries_.emplace_back();
    entry = {span.begin, span.end, cause.thread, cause.activity, is_wait ? 1U : 0U, cause.time};
  }
  std::span<const Entry> entries() const { return entries_; }  // By their end.
  // The end of a wait for all, which shortening keeps sharp.
  void synchronised_at(int64_t time) { synchronised_at_ = std::max(synchronised_at_, time); }
  // Nothing before that time will be asked for again.
  void shorten(int64_t needed_from);

  // Gives `take` each cause's part between the two times, and whether it is a wait's.
  void visit(int64_t begin, int64_t end, auto take) const {
    for (size_t i = count_before(end); i-- > 0 && entries_[i].end > begin;) {
      const Entry& entry = entries_[i];
      const int64_t inside = std::min(entry.end, end) - std::max(entry.begin, begin);
      if (inside > 0)
        take(Cause{entry.thread, ActivityId{entry.activity},
                   scaled(entry.time, inside, entry.end - entry.begin)},
             entry.is_wait != 0);
    }
  }
  // What ended last by then.
  std::optional<ActivityId> last_by(int64_t time) const;

 private:
  void drop_before(int64_t time);
  // Of the entries that may begin before the time.
  size_t count_before(int64_t time) const;

  std::vector<Entry> entries_;
  size_t merged_ = 0;  // The first entries, which overlap.
  int64_t synchronised_at_ = 0;
};

}  // namespace weft
