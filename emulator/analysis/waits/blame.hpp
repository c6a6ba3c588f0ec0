// Follows each wait back, through chains of waiting, to the threads and code that caused it.
//
// Since two threads were last level, the late one has been busier, or has itself waited more. The
// first share goes to the code in which it spent longer than the other. The second is handed on to
// the causes of its own waits. This is Scalasca's delay analysis, run forwards on a short history.
//
// Histories only grow during a batch, and a wait is explained once its partner's reaches its end.
// So the causes do not depend on which thread goes first, or on which worker.
#pragma once

#include "emulator/analysis/waits/history.hpp"

namespace weft {

class Blame {
 public:
  struct Item {
    Span span;
    Wait wait;                              // Without a partner, the thread is busy.
    uint32_t first_entry = 0, entries = 0;  // In its history.
  };

  explicit Blame(const Trace& trace);

  void add(const Span& span, const Wait& wait) {
    row_of(span.thread).items.push_back({span, wait});
  }
  // A thread's items since the last `forget`.
  std::span<Item> items_of(uint32_t thread) { return row_of(thread).items; }
  // An exchange, once all spans that end before some time have been added.
  void explain();
  // After that. The times add up to the wait's.
  std::span<const History::Entry> causes_of(const Item& item) {
    return row_of(item.span.thread).history.entries().subspan(item.first_entry, item.entries);
  }
  void forget();

 private:
  // A thread has waited for this one until then.
  struct Level {
    int64_t time;
    uint32_t waiter, partner;
    bool is_for_all;
    auto operator<=>(const Level&) const = default;
  };
  struct Row {
    std::vector<Item> items;
    size_t next = 0;  // The first item that is not in the history.
    uint64_t stuck_in_pass = 0;
    History history;
    std::vector<Level> levels_due;
    absl::flat_hash_map<uint32_t, int64_t> level_with;  // By thread.
  };
  // What a partner has done since the two were level.
  struct Conduct {
    std::vector<Cause> busy, waited;
    std::optional<ActivityId> last;
  };
  using ItemKey = std::pair<uint32_t, uint32_t>;  // Thread and index.
  struct Question {
    uint32_t thread, item, partner;
    int64_t begin, end;
  };
  struct Answer {
    enum class Part : uint8_t { busy, waited, last, none };
    uint32_t thread, item;
    Part part;
    Cause cause;
  };

  Row& row_of(uint32_t thread) { return rows_[thread - trace_.own_threads.first]; }
  void find_levels();
  bool reaches(uint32_t thread, int64_t time);
  bool catch_up(uint32_t thread, int64_t time);
  void exchange_answers();
  void describe(uint32_t thread, int64_t begin, int64_t end, Conduct& conduct);
  void take_wait(Row& row, Conduct& partner);
  void share_out(std::vector<Cause>& weights, int64_t time);

  const Trace& trace_;
  std::vector<Row> rows_;
  uint64_t pass_ = 0, progress_ = 0;
  Mail<Level> levels_;
  Mail<Question> questions_;
  Mail<Answer> answers_;
  std::vector<Question> open_questions_;
  absl::flat_hash_map<ItemKey, Conduct> answered_;
  std::vector<std::pair<uint32_t, int64_t>> goals_;
  Conduct conduct_;
  std::vector<Cause> causes_;
};

}  // namespace weft
