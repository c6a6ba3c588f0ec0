#include "emulator/analysis/report/counter_totals.hpp"

#include <cmath>

#include "emulator/text/text.hpp"
#include "emulator/timeline/row_state.hpp"
#include "emulator/trace/counted_work.hpp"

namespace weft {

Counts CounterTotals::OfProcess::total() const {
  Counts sum;
  for (const auto& [activity, counts] : stretches) sum += counts;
  return sum;
}

void CounterTotals::burst_ends(At at, const Burst& burst) {
  const Bounds& bounds = outline_.bounds;
  if (at.is_in_mpi || burst.has_pause || state_of(at) != extrae::running) return;
  const int64_t time = selection_.overlap(std::max(burst.begin, bounds.begin()),
                                          std::min(burst.end, bounds.end_of(at.thread)));
  if (time == 0) return;
  Counts counts = burst.counts;
  if (const int64_t length = burst.end - burst.begin; time < length) {
    for (int64_t& count : counts.values)
      count = std::llround(static_cast<double>(count) * ratio(time, length));
  }
  OfProcess& process = sums[at.process];
  process.time += time;
  if (burst.is_mixed) {
    process.mixed_time += time;
    process.stretches[mixed] += counts;
    return;
  }
  pending_[at.thread][at.region()] += counts;
  for (const Region& region : at.regions) {
    if (!region.is_recursive) process.regions[region.label] += counts;
  }
}

void CounterTotals::end_stretch(At at, Point to) {
  for (const auto& [region, counts] : pending_[at.thread])
    sums[at.process].stretches[{Activity::Kind::compute, at.from, to, region}] += counts;
  pending_[at.thread].clear();
}

std::optional<double> ipc_of(const Trace& trace, const Counts& counts) {
  CountedWork work;
  for (size_t i = 0; i < std::min(trace.counters.size(), max_counters); ++i)
    work.take(trace.counters[i], counts.values[i]);
  return work.is_counted() ? std::optional(ratio(work.instructions, work.cycles)) : std::nullopt;
}

}  // namespace weft
