// Goes through a trace in rounds, each a stretch of time, and in each round unit by unit.
//
// A unit's state thus stays in the cache while it is needed, however many there are. The rounds
// follow from the trace alone, so nothing that is computed round by round depends on the workers.
#pragma once

#include <deque>

#include "emulator/order/merge.hpp"
#include "emulator/trace/share.hpp"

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
  Rounds(const Trace& trace, Unit unit, const ReadOptions& options, Anomalies& anomalies,
         Workers& workers, uint32_t events_a_visit = 30);

  // Gives `apply` each of this worker's events of the next round, as Merge::give does.
  void run(Workers& workers, auto apply) {
    Outcome outcome;
    anomalies_.begin_round();
    for (size_t unit = 0; unit < merges_.size(); ++unit) {
      if (times_[unit] < horizon_) {
        int64_t time = 0;
        const uint64_t events = merges_[unit].give(horizon_, quotas_[unit].now, time, apply);
        account_for(unit, events, time, outcome);
      }
      outcome.next = std::min(outcome.next, times_[unit]);
    }
    anomalies_.end_round();
    plan_next(outcome, workers);
  }

  // Some round will have given all events before this time, and no other.
  void pause_at(int64_t time) {
    pause_ = time;
    horizon_ = std::min(horizon_, time);
  }

  const Frontier& frontier() const { return frontier_; }
  bool has_ended() const { return frontier_.time == never; }
  // The processes, where those are the units, that the last round has left far behind their end.
  std::span<const ProcessId> gone() const { return gone_; }
  const Share& share() const { return share_; }
  uint64_t events_a_round() const { return target_; }
  uint64_t count() const { return count_; }
  int64_t origin() const { return origin_; }
  bool are_large() const { return target_ > 50'000; }  // Few of them fit the memory.
  double fraction_done() const;                        // Of this worker's share.
  // With those that the readers have folded or left out.
  uint64_t count_events(Workers& workers) const;

 private:
  struct Outcome {
    int64_t next = never, latest = -1;
    uint64_t events = 0, endings = 0;
  };
  // A burst cannot take a unit further than this.
  struct Quota {
    uint64_t fair, now;
  };

  void account_for(size_t unit, uint64_t events, int64_t latest, Outcome& outcome);
  void plan_next(Outcome own, Workers& workers);
  void note_endings(std::span<const ProcessId> ended);

  const Trace& trace_;
  Anomalies& anomalies_;
  Share share_;
  std::vector<Merge> merges_;
  std::vector<int64_t> times_;  // Of each one's next event.
  std::vector<Quota> quotas_;
  uint64_t target_, last_events_ = 0, count_ = 0;
  int64_t origin_ = 0, horizon_ = 1, pause_ = never;
  Frontier frontier_;
  std::vector<ProcessId> own_endings_, gone_;
  std::deque<std::pair<uint64_t, ProcessId>> endings_;  // With the frontier's events by then.
};

}  // namespace weft
