#include "emulator/analysis/waits/wait_costs.hpp"

#include <absl/container/inlined_vector.h>

namespace weft {

void WaitCosts::Sums::merge(Sums& next) {
  rows.merge(next.rows);
  excesses.merge(next.excesses);
  std::ranges::transform(by_kind, next.by_kind, by_kind.begin(), std::plus());
  for (const auto& [cause, time] : next.by_cause) by_cause[cause] += time;
}

WaitCosts::WaitCosts(const Trace& trace, const Share& share, const Selection& selection,
                     const Outline& outline)
    : sums{Table<ProcessId, Rows>(share.processes), Table<ProcessId, Excesses>(share.processes)},
      trace_(trace),
      share_(share),
      selection_(selection),
      outline_(outline),
      blame_(std::make_unique<Blame>(share, trace.sample_rate > 0)),
      max_rows_(std::clamp<size_t>(400'000 / trace.processes.size(), 100, 14'000)) {}

// A row adds to a kept one of its rank, site and causing rank, if there is any.
void WaitCosts::drop_smaller_half(Rows& rows) const {
  std::vector<std::pair<int64_t, Key>> order;
  for (const auto& [key, cost] : rows) order.emplace_back(cost.time + cost.of_others, key);
  std::ranges::sort(order, std::greater());
  absl::flat_hash_map<std::tuple<mpi::WaitKind, uint64_t, Rank>, Cost*> heirs;
  for (size_t place = 0; const auto& [time, key] : order) {
    const std::tuple wait(key.kind, activities_[key.call].to.key(), key.cause_rank);
    if (place++ < order.size() / 2) {
      heirs.try_emplace(wait, &rows.at(key));
      continue;
    }
    const int64_t count = rows.extract(key).mapped().count;
    const auto heir = heirs.find(wait);
    if (heir == heirs.end()) continue;
    heir->second->of_others += time;
    heir->second->count += count;
  }
}

void WaitCosts::settle(Workers& /*workers*/) {
  const std::span all = outline_.activities.all();
  const std::span added = all.subspan(std::exchange(activities_passed_on_, all.size()));
  Batch& batch = batches_[outline_.slot];
  batch.new_activities.assign(added.begin(), added.end());
  batch.close(outline_.locations);
}

void WaitCosts::follow_up(uint32_t slot, Workers& workers) {
  Batch& batch = batches_[slot];
  activities_.insert(activities_.end(), batch.new_activities.begin(), batch.new_activities.end());
  blame_->explain(batch, workers);
  for (const ThreadId thread : share_.threads) {
    if (!selection_.has_rank(trace_.rank_of(thread))) continue;
    for (const Blame::Item& item : blame_->items_of(thread)) {
      if (item.entries > 0) add(item);
    }
    for (const Blame::Delay& delay : blame_->delays_of(thread))
      add(blame_->items_of(thread)[delay.item].span, delay);
  }
  if (explained) explained(slot, *blame_, activities_, workers);
  blame_->forget(batch, workers);
}

void WaitCosts::finish(Workers& /*workers*/) {
  blame_.reset();
  batches_ = {};
}

// A wait that the window cuts counts on the side of its end. OpenMP's waits, in which a thread is
// not blocked, make no other rank wait by themselves.
void WaitCosts::add(const Span& span, const Blame::Delay& delay) {
  if (!selection_.has_time(span.end) || span.state != State::blocked) return;
  Excesses& excesses = sums.excesses[trace_.owner_of(span.thread)];
  const auto& [partner, activity, time] = delay.cause;
  const Rank rank = trace_.rank_of(partner);
  excesses[{rank, activity, waiting}] +=
      {time, static_cast<double>(time) * 1e9 / trace_.sample_rate};
  for (const auto& [stack, sampled] : blame_->samples_of(delay))
    excesses[{rank, activity, stack}] += sampled;
  if (excesses.size() < 4 * max_rows_) return;
  // What is left out is small, and as likely to count for a function as against it.
  std::vector<int64_t> sizes;
  for (const auto& [key, excess] : excesses) sizes.push_back(std::abs(excess.time));
  std::ranges::sort(sizes);
  absl::erase_if(excesses, [median = sizes[sizes.size() / 2]](const auto& entry) {
    return std::abs(entry.second.time) <= median;
  });
}

void WaitCosts::add(const Blame::Item& item) {
  const Span& span = item.span;
  const int64_t in_window = selection_.overlap(span.begin, span.end);
  Rows& rows = sums.rows[trace_.owner_of(span.thread)];
  absl::InlinedVector<Rank, 8> counted;
  for (const History::Entry& entry : blame_->causes_of(item)) {
    const int64_t time = scaled(entry.time, in_window, span.end - span.begin);
    if (time <= 0) continue;
    const Rank cause_rank = trace_.rank_of(entry.thread);
    sums.by_kind[static_cast<size_t>(item.wait.kind)] += time;
    if (span.state == State::blocked) sums.by_cause[{entry.cause().activity, cause_rank}] += time;
    Cost& cost = rows[{item.wait.kind, trace_.rank_of(span.thread), span.activity, cause_rank,
                       entry.cause().activity}];
    cost.time += time;
    cost.count += std::ranges::count(counted, cause_rank) == 0 ? 1 : 0;
    counted.push_back(cause_rank);
    if (time > cost.largest)
      cost = {cost.time,
              cost.of_others,
              cost.count,
              time,
              span.begin,
              span.end,
              trace_.rank_of(item.wait.partner)};
    if (rows.size() == max_rows_) drop_smaller_half(rows);
  }
}

}  // namespace weft
