#include "emulator/analysis/report/stretch_groups.hpp"

#include "emulator/analysis/report/report.hpp"

namespace weft {
namespace {

// By label.
std::vector<bool> find_minor_regions(const Measurement& measured, Anomalies& anomalies) {
  constexpr size_t max_regions = 10'000;
  const std::vector<Activity>& activities = measured.outline.activities.all();
  std::vector<int64_t> times(measured.outline.labels.size());
  for (const auto& of_process : measured.times.activities) {
    for (size_t id = 0; const StateTimes::OfActivity& own : of_process)
      times[activities[id++].region] += own.busy + own.blocked;
  }
  std::vector<uint32_t> order;
  for (uint32_t label = 1; label < times.size(); ++label) {
    if (times[label] > 0) order.push_back(label);
  }
  std::vector<bool> is_minor(times.size());
  if (order.size() <= max_regions) return is_minor;
  std::ranges::stable_sort(order, std::greater(), [&](uint32_t label) { return times[label]; });
  for (const uint32_t label : std::span(order).subspan(max_regions)) is_minor[label] = true;
  anomalies.add(Anomaly::many_regions,
                fmt::format("of {} regions, stretches of code tell only the {} longest apart, and "
                            "call the rest \"{}\"",
                            order.size(), max_regions, other_regions));
  return is_minor;
}

}  // namespace

std::vector<StretchGroup> group_activities(const Measurement& measured, Anomalies& anomalies) {
  const std::vector<bool> is_minor = find_minor_regions(measured, anomalies);
  std::vector<StretchGroup> groups;
  absl::flat_hash_map<Activity, size_t> of_minor;
  for (uint32_t id = 0; const auto& [kind, from, to, region] : measured.outline.activities.all()) {
    size_t index = groups.size();
    if (is_minor[region]) index = of_minor.try_emplace({kind, from, to}, index).first->second;
    if (index == groups.size()) groups.push_back({.is_of_other_regions = is_minor[region]});
    groups[index].activities.push_back(ActivityId{id++});
  }
  return groups;
}

}  // namespace weft
