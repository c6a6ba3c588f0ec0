// Goes through a trace in rounds, each a stretch of time, and in each round unit by unit.
//
// A unit's state thus stays in the cache while it is needed, however many there are. The rounds
// follow from the trace alone, so nothing that is computed round by round depends on the workers.
#pragma once

#include "emulator/order/merge.hpp"

namespace weft {

// How far all workers have come.
struct Frontier {
  int64_t time = 0;     // Every event before it has been given; `never` at the end.
  int64_t latest = -1;  // The latest event that has been given, which can be beyond it.
  uint64_t events = 0;  // How many have.
};

class Rounds {
 public:
  // The events of a unit's threads come in the order of a Merge.
  enum class Unit : uint8_t { process, loom };
  // A visit to a thread should be worth the loading of its state, but records take memory.
  Rounds(const Trace& trace, Unit unit, Anomalies& anomalies, const ReadOptions& options = {},
         uint32_t events_a_visit = 60);

  // Gives `apply` a Merge at each of this worker's events of the next round. An exchange.
  void run(auto apply) {
    Outcome outcome;
    for (size_t unit = 0; unit < merges_.size(); ++unit) {
      if (times_[unit] < horizon_) {
        Merge& merge = merges_[unit];
        const uint64_t quota = quotas_[unit].now;
        uint64_t events = 0;
        int64_t time = 0;
        for (; events < quota && merge.time() < horizon_; ++events, merge.advance()) {
          time = merge.time();
          apply(merge);
        }
        account_for(unit, events, time, outcome);
      }
      outcome.next = std::min(outcome.next, times_[unit]);
    }
    plan_next(outcome);
  }

  const Frontier& frontier() const { return frontier_; }
  bool has_ended() const { return frontier_.time == never; }
  uint64_t count() const { return count_; }
  int64_t origin() const { return origin_; }
  bool are_large() const { return target_ > 100'000; }  // Few of them fit the memory.
  double fraction_done() const;                         // Of this worker's share.
  // With those that the readers have folded or left out. An exchange.
  uint64_t count_events() const;

 private:
  struct Outcome {
    int64_t next = never, latest = -1;
    uint64_t events = 0;
  };
  // A burst cannot take a unit further than this.
  struct Quota {
    uint64_t fair, now;
  };

  void account_for(size_t unit, uint64_t events, int64_t latest, Outcome& outcome);
  void plan_next(const Outcome& own);

  const Trace& trace_;
  std::vector<Merge> merges_;
  std::vector<int64_t> times_;  // Of each one's next event.
  std::vector<Quota> quotas_;
  uint64_t target_, last_events_ = 0, count_ = 0;
  int64_t origin_ = 0, horizon_ = 1;
  Frontier frontier_;
};

}  // namespace weft
