// Follows each wait back, through chains of waiting, to the threads and code that caused it.
//
// Rank 0 waits 30 ms for rank 1. Since they last synchronised, rank 1 has spent 20 ms longer in
// some code, which gets 20 ms of the blame. It has also waited 10 ms, and those pass on to the
// causes of that wait. This is Scalasca's delay analysis, run forwards on a short history.
//
// The samples of that time say which functions those 20 ms were in: rank 1's count for them, and
// rank 0's against.
//
// Histories only grow during a batch, and a wait is explained once its partner's reaches its end.
// So the causes do not depend on which thread goes first, or on which worker.
#pragma once

#include "emulator/analysis/waits/history.hpp"
#include "emulator/analysis/waits/sample_history.hpp"
#include "emulator/trace/share.hpp"

namespace weft {

class Blame {
 public:
  struct Item {
    Span span;
    Wait wait;                              // Without a partner, the thread is busy.
    uint32_t first_entry = 0, entries = 0;  // In its history.
  };
  // The part of a wait that the partner's own work causes, most of it in one activity.
  struct Delay {
    uint32_t item;
    Cause cause;
    uint32_t first_sample, samples;
  };

  Blame(const Share& share, bool has_samples)
      : share_(share), has_samples_(has_samples), rows_(share.threads) {}

  // What has come since the last one.
  struct Batch {
    std::vector<Item> items;
    std::vector<std::tuple<ThreadId, int64_t, Sample>> samples;
    int64_t needed_from = 0;  // No later wait on this worker has synchronised before that.

    void add(const Span& span, const Wait& wait) {
      Item& item = items.emplace_back();
      item.span = span;
      item.wait = wait;
    }
    // After its last span. OpenMP's waits look back to the meetings of their teams.
    void close(const Table<ThreadId, Location>& locations) {
      needed_from = never;
      for (const Location& at : locations)
        needed_from = std::min(needed_from, at.uses_openmp ? 0 : at.met_all_at);
    }
  };
  // With all spans that end before some time. It puts them in the order of their threads.
  void explain(Batch& batch, Workers& workers);
  std::span<const Item> items_of(ThreadId thread) const { return rows_[thread].items; }
  // After that. The times add up to the wait's.
  std::span<const History::Entry> causes_of(const Item& item) const {
    return rows_[item.span.thread].history.entries().subspan(item.first_entry, item.entries);
  }
  // In a trace with samples. The waiter's have negative times.
  std::span<const Delay> delays_of(ThreadId thread) const { return rows_[thread].delays; }
  std::span<const StackTime> samples_of(const Delay& delay) const {
    return std::span(compared_).subspan(delay.first_sample, delay.samples);
  }
  // When the results are no longer needed. It empties the batch.
  void forget(Batch& batch, Workers& workers);

 private:
  // A thread has waited for this one until then.
  struct Meeting {
    int64_t time;
    ThreadId waiter, partner;
    bool is_for_all;
    auto operator<=>(const Meeting&) const = default;
  };
  struct Row {
    std::span<Item> items;
    size_t next = 0;  // The first item that is not in the history.
    uint64_t stuck_in_pass = 0;
    History history;
    SampleHistory samples;
    std::vector<Delay> delays;
    std::vector<Meeting> meetings_due;
    absl::flat_hash_map<ThreadId, int64_t> met_at;
  };
  // What a partner has done since the two synchronised.
  struct Conduct {
    std::vector<Cause> busy, waited;
    std::vector<StackTime> samples;
    std::optional<ActivityId> last;
  };
  using ItemKey = std::pair<ThreadId, uint32_t>;
  struct Question {
    ThreadId thread;
    uint32_t item;
    ThreadId partner;
    int64_t begin, end;
  };
  struct Answer {
    enum class Part : uint8_t { busy, waited, sampled, last, none };
    ThreadId thread;
    uint32_t item;
    Part part;
    Cause cause;
    StackTime sample;
  };

  void deal_out(Batch& batch);
  void find_meetings(Workers& workers);
  bool reaches(ThreadId thread, int64_t time);
  bool catch_up(ThreadId thread, int64_t time);
  void exchange_answers(Workers& workers);
  void describe(ThreadId thread, int64_t begin, int64_t end, Conduct& conduct);
  void take_wait(Row& row, Conduct& partner);
  void compare_samples(Row& row, const Item& item, const Conduct& partner, int64_t time);
  void share_out(std::vector<Cause>& weights, int64_t time);

  const Share& share_;
  const bool has_samples_;
  Table<ThreadId, Row> rows_;
  uint64_t pass_ = 0, progress_ = 0;
  Mail<Meeting> meetings_;
  Mail<Question> questions_;
  Mail<Answer> answers_;
  std::vector<Question> open_questions_;
  absl::flat_hash_map<ItemKey, Conduct> answered_;
  std::vector<std::pair<ThreadId, int64_t>> goals_;
  Conduct conduct_;
  std::vector<Cause> causes_;
  std::vector<StackTime> compared_;
};

}  // namespace weft
