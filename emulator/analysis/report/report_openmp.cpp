#include "emulator/analysis/report/report_openmp.hpp"

namespace weft {

void add_openmp(const Measurement& measured, const ReportPlaces& places, Report& report) {
  const Outline& outline = measured.outline;
  std::map<SiteId, ParallelRegion> regions;
  std::map<std::pair<uint64_t, uint64_t>, SerialPart> parts;
  for (const ProcessId process : places.processes) {
    int64_t team = 1;
    for (const auto& [site, own] : measured.openmp[process].regions) {
      ParallelRegion& region = regions[site];
      region = {outline.sites[site].place,
                region.count + own.count,
                std::max(region.threads, own.threads),
                region.time_ns + own.time,
                region.imbalance_ns,
                region.lock_ns};
      team = std::max(team, own.threads);
    }
    for (uint32_t id = 0; const StateTimes::OfActivity& own : measured.times.activities[process]) {
      const Activity& activity = outline[ActivityId{id++}];
      const auto region = regions.find(activity.from.site);
      if (activity.kind != Activity::Kind::openmp || region == regions.end()) continue;
      const bool is_lock = activity.to.function == function_of(Construct::critical) ||
                           activity.to.function == function_of(Construct::lock);
      (is_lock ? region->second.lock_ns : region->second.imbalance_ns) += own.blocked;
    }
    for (const auto& [ends, time] : measured.openmp[process].serial) {
      SerialPart& part = parts.try_emplace(ends, SerialPart{-1}).first->second;
      part.time_ns += time;
      part.idle_ns += time * (team - 1);
    }
  }
  for (const auto& [site, region] : regions) report.parallel_regions.push_back(region);
  std::ranges::stable_sort(report.parallel_regions, std::greater(), &ParallelRegion::time_ns);
  // Of a part's stretches, which differ in their regions, the longest comes first.
  for (size_t id = 0; const Activity& activity : outline.activities.all()) {
    const auto stretch = static_cast<uint32_t>(places.stretches[id++]);
    const auto part = parts.find({activity.from.key(), activity.to.key()});
    if (activity.kind == Activity::Kind::compute && part != parts.end() &&
        stretch < static_cast<uint32_t>(part->second.stretch))
      part->second.stretch = static_cast<int32_t>(stretch);
  }
  for (const auto& [ends, part] : parts) {
    if (part.idle_ns > 0 && part.stretch >= 0) report.serial_parts.push_back(part);
  }
  std::ranges::stable_sort(report.serial_parts, std::greater(), &SerialPart::idle_ns);
}

}  // namespace weft
