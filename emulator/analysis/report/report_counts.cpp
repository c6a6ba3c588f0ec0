#include "emulator/analysis/report/report_counts.hpp"

#include "emulator/text/text.hpp"

namespace weft {

ReportCounts::ReportCounts(const Measurement& measured, std::span<const ProcessId> processes,
                           Anomalies& anomalies)
    : measured_(measured) {
  int64_t time = 0, mixed_time = 0;
  for (const ProcessId process : processes) {
    const CounterTotals::OfProcess& own = measured.counters[process];
    all_ += own.total();
    time += own.time;
    mixed_time += own.mixed_time;
    for (const auto& [activity, counts] : own.stretches) {
      if (activity != CounterTotals::mixed) stretches_[activity] += counts;
    }
    for (const auto& [label, counts] : own.regions) regions_[label] += counts;
  }
  if (ratio(mixed_time, time) <= 0.01) return;
  stretches_.clear();
  regions_.clear();
  anomalies.add(Anomaly::counters,
                fmt::format("the counters are given by rank only: for {} of the time they were not "
                            "read at the edge of a region, or at a call that WEFT_EXCLUDE names",
                            percent_text(ratio(mixed_time, time))));
}

void ReportCounts::fill(RegionUsage& region, LabelId label) const {
  if (const auto found = regions_.find(label); found != regions_.end()) set(region, found->second);
}

void ReportCounts::fill(Stretch& stretch, std::span<const ActivityId> activities) const {
  Counts sum;
  for (const ActivityId id : activities) {
    const auto found = stretches_.find(measured_.outline[id]);
    if (found != stretches_.end()) sum += found->second;
  }
  set(stretch, sum);
}

}  // namespace weft
