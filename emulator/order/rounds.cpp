#include "emulator/order/rounds.hpp"

namespace weft {

namespace {

// With few threads, a round's records stay in the cache. With very many, visits are shorter, so
// that the records fit the memory.
uint64_t events_a_round_of(uint64_t threads, uint64_t events_a_visit) {
  constexpr uint64_t least = 12'000, many_threads = 8192;
  const uint64_t visits = std::max(std::min(threads, many_threads), threads * 2 / 5);
  return std::max(least, events_a_visit * visits);
}

}  // namespace

Rounds::Rounds(const Trace& trace, Unit unit, const ReadOptions& options, Anomalies& anomalies,
               Workers& workers, uint32_t events_a_visit)
    : trace_(trace),
      anomalies_(anomalies),
      share_(trace, workers, unit == Unit::loom),
      target_(events_a_round_of(trace.threads.size(), events_a_visit)) {
  const auto unit_of = [&](ThreadId thread) -> uint32_t {
    return unit == Unit::loom ? trace.process_of(thread).loom : uint32_t{trace.owner_of(thread)};
  };
  const ReadOptions shared =
      sharing_memory(options, workers.are_threads() ? trace.threads.size() : share_.threads.size());
  Merge::Starts own, all;
  for (Range<ThreadId> range{share_.threads.first, share_.threads.first};
       range.last < share_.threads.last; range.first = range.last) {
    while (range.last < share_.threads.last && unit_of(range.last) == unit_of(range.first))
      range.last = ThreadId{range.last + 1};
    own.add(merges_.emplace_back(trace, anomalies, shared, range).starts());
    const uint64_t fair =
        (are_large() ? 3 * target_ / 2 : 3 * target_) * range.size() / trace.threads.size();
    quotas_.push_back({fair, fair});
  }
  for (const Merge::Starts& starts : workers.all(own)) all.add(starts);
  if (workers.is_first()) all.check(trace, anomalies);
  origin_ = all.first;
  for (Merge& merge : merges_) {
    merge.begin(origin_);
    times_.push_back(merge.time());
    if (merge.time() == never) own_endings_.push_back(trace.owner_of(merge.thread()));
  }
}

// A unit that is busier than the others gets a larger quota, while rounds stay small.
void Rounds::account_for(size_t unit, uint64_t events, int64_t latest, Outcome& outcome) {
  times_[unit] = merges_[unit].time();
  if (times_[unit] == never) own_endings_.push_back(trace_.owner_of(merges_[unit].thread()));
  outcome.events += events;
  outcome.latest = std::max(outcome.latest, latest);
  Quota& quota = quotas_[unit];
  quota.now = std::max(quota.fair, last_events_ < target_ ? std::min(2 * events, target_) : events);
}

// The next round is as long as the target takes at the last one's pace.
void Rounds::plan_next(Outcome own, Workers& workers) {
  own.endings = own_endings_.size();
  uint64_t endings = 0;
  const int64_t begin = std::exchange(frontier_.time, never);
  last_events_ = 0;
  ++count_;
  for (const Outcome& outcome : workers.all(own)) {
    frontier_.time = std::min(frontier_.time, outcome.next);
    frontier_.latest = std::max(frontier_.latest, outcome.latest);
    last_events_ += outcome.events;
    endings += outcome.endings;
  }
  frontier_.events += last_events_;
  note_endings(endings > 0 ? workers.join<ProcessId>(own_endings_) : std::vector<ProcessId>());
  const auto length = static_cast<double>(std::min(horizon_, frontier_.time) - begin + 1);
  const double growth =
      std::min(static_cast<double>(target_) / static_cast<double>(last_events_ + 1), 3.0);
  const auto step = static_cast<int64_t>(std::clamp(length * growth, 1.0, 1e18));
  const int64_t limit = frontier_.time < pause_ ? pause_ : never;
  horizon_ = frontier_.time + std::min(step, limit - frontier_.time);
}

// Near the end of a run, what is left is put in order all at once.
void Rounds::note_endings(std::span<const ProcessId> ended) {
  for (const ProcessId process : ended) endings_.emplace_back(frontier_.events, process);
  own_endings_.clear();
  gone_.clear();
  for (; !endings_.empty() && endings_[0].first + 3 * target_ < frontier_.events;
       endings_.pop_front())
    gone_.push_back(endings_[0].second);
}

double Rounds::fraction_done() const {
  uint64_t done = 0, total = 1;
  for (const Merge& merge : merges_) done += merge.bytes_read();
  for (const ThreadId thread : share_.threads) total += trace_.threads[thread].stored_bytes;
  return std::min(static_cast<double>(done) / static_cast<double>(total), 1.0);
}

uint64_t Rounds::count_events(Workers& workers) const {
  uint64_t left_out = 0;
  for (const Merge& merge : merges_) left_out += merge.events_left_out();
  return frontier_.events + workers.sum(left_out);
}

}  // namespace weft
