#include "emulator/analysis/report/report_stretches.hpp"

#include <numeric>

#include "emulator/analysis/report/stretch_groups.hpp"
#include "emulator/analysis/report/stretch_names.hpp"

namespace weft {
namespace {

constexpr size_t max_waits = 10'000;

// Rows of waits that differ only in their cause, by the largest of them.
struct SummedWait {
  WaitCosts::Key key;
  WaitCosts::Cost first;
  int64_t time = 0, count = 0, cause_time = 0;
};

class StretchTables {
 public:
  StretchTables(const Measurement& measured, const ReportPlaces& places, const ReportCounts& counts,
                Report& report)
      : measured_(measured),
        trace_(measured.run.trace),
        activities_(measured.outline.activities.all()),
        places_(places),
        counts_(counts),
        report_(report) {}

  std::vector<int32_t> fill(Anomalies& anomalies) && {
    add_stretches(anomalies);
    add_waits();
    return std::move(stretch_ids_);
  }

 private:
  Stretch stretch_of(const StretchGroup& group) {
    const Activity& activity = activities_[group.activities[0]];
    const bool is_io = activity.kind == Activity::Kind::io;
    Stretch stretch{std::string(name_of(activity.kind)), places_.site_of(activity.from),
                    is_io ? -1 : places_.site_of(activity.to)};
    stretch.from_site = stretch.from_call >= 0 ? report_.sites[stretch.from_call].site : "";
    stretch.site = stretch.call >= 0 ? report_.sites[stretch.call].site : stretch.from_site;
    if (is_io) {
      const FileSite site = file_site_at(measured_.outline, activity.to);
      std::tie(stretch.site, stretch.file_call) = std::tie(site.site, site.name);
    }
    stretch.region =
        group.is_of_other_regions ? other_regions : measured_.outline.labels[activity.region];
    for (int64_t most = -1; const ProcessId process : places_.processes) {
      const StateTimes::OfActivity times = times_of(group, process);
      stretch.time_ns_by_rank.push_back(times.busy);
      stretch.time_ns += times.busy;
      stretch.blocked_ns += times.blocked;
      if (times.busy > most)
        std::tie(most, stretch.begin_ns, stretch.end_ns) =
            std::tuple{times.busy, times.longest_begin, times.longest_end};
    }
    stretch.spread = spread_of(stretch.time_ns_by_rank, report_);
    counts_.fill(stretch, group.activities);
    return stretch;
  }

  using TimesByStretch = absl::flat_hash_map<std::pair<int32_t, Rank>, int64_t>;

  StateTimes::OfActivity times_of(const StretchGroup& group, ProcessId process) const {
    StateTimes::OfActivity times;
    for (const ActivityId id : group.activities)
      times += item_of(measured_.times.activities[process], id);
    return times;
  }

  std::vector<Portion> portions_of(const TimesByStretch& times,
                                   std::span<const StretchGroup> groups,
                                   const std::vector<int32_t>& places) const {
    std::vector<Portion> portions;
    for (const auto& [key, time] : times) {
      const int32_t stretch = places[key.first];
      const auto row = row_of_rank(report_, key.second);
      const StateTimes::OfActivity own =
          row ? times_of(groups[key.first], places_.processes[*row]) : StateTimes::OfActivity{};
      portions.push_back({key.second, stretch, report_.stretches[stretch].site, time,
                          own.longest_begin, own.longest_end});
    }
    std::ranges::sort(portions, {}, [](const Portion& portion) {
      return std::tuple(-portion.time_ns, portion.rank, portion.stretch);
    });
    return portions;
  }

  void add_stretches(Anomalies& anomalies) {
    std::vector<Stretch> all;
    stretch_ids_.resize(activities_.size());
    const std::vector<StretchGroup> groups = group_activities(measured_, anomalies);
    all.reserve(groups.size());
    for (const StretchGroup& group : groups) {
      for (const ActivityId id : group.activities)
        stretch_ids_[id] = static_cast<int32_t>(all.size());
      all.push_back(stretch_of(group));
    }
    TimesByStretch path, causes;
    measured_.critical_path.read_backwards([&](const Span& span) {
      path[{stretch_ids_[span.activity], trace_.rank_of(span.thread)}] += span.end - span.begin;
    });
    for (const auto& [key, time] : measured_.waits.by_cause)
      causes[{stretch_ids_[key.first], key.second}] += time;
    for (const auto& [key, time] : causes) all[key.first].caused_ns += time;
    for (const auto& [key, time] : path) {
      all[key.first].critical_ns += time;
      if (const auto row = row_of_rank(report_, key.second))
        report_.by_rank[*row].critical_ns += time;
    }
    const std::vector<int32_t> places = keep_longest_first(all);
    for (int32_t& id : stretch_ids_) id = places[id];
    report_.critical_path = portions_of(path, groups, places);
    report_.wait_causes = portions_of(causes, groups, places);
  }

  // Moves those that have any time into the report, and returns where each is there.
  std::vector<int32_t> keep_longest_first(std::vector<Stretch>& all) {
    std::vector<int32_t> order(all.size()), places(all.size(), -1);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int32_t id) { return all[id].time_ns; });
    report_.stretches.reserve(all.size());
    // A worker that leaves its idle time late causes a wait, with a time that counts nowhere.
    std::vector<bool> is_cause(all.size());
    for (const WaitCosts::Rows& rows : measured_.waits.rows) {
      for (const auto& [key, cost] : rows) is_cause[stretch_ids_[key.cause]] = true;
    }
    for (const int32_t id : order) {
      Stretch& stretch = all[id];
      if (stretch.time_ns + stretch.blocked_ns + stretch.critical_ns + stretch.caused_ns == 0 &&
          !is_cause[id])
        continue;
      places[id] = static_cast<int32_t>(report_.stretches.size());
      report_.stretches.push_back(std::move(stretch));
    }
    return places;
  }

  void add_waits() {
    for (size_t kind = 0; kind < mpi::wait_kinds.size(); ++kind)
      report_.wait_kinds[std::string(mpi::wait_kinds[kind].name)] = measured_.waits.by_kind[kind];
    std::vector<SummedWait> longest;
    const auto keep_longest = [&] {
      std::ranges::sort(longest, {}, [](const SummedWait& wait) {
        return std::tuple(-wait.time, -wait.first.time, wait.key);
      });
      longest.resize(std::min(longest.size(), max_waits));
    };
    for (const WaitCosts::Rows& rows : measured_.waits.rows) {
      sum_waits(rows, longest);
      if (longest.size() > 4 * max_waits) keep_longest();
    }
    keep_longest();
    for (const auto& [key, first, time, count, cause_time] : longest) {
      const int32_t call = places_.site_of(activities_[key.call].to),
                    cause = stretch_ids_[key.cause];
      const SiteUsage& site = report_.sites[call];
      report_.waits.push_back({std::string(mpi::wait_kinds[static_cast<size_t>(key.kind)].name),
                               key.rank, key.cause_rank, call, site.function, site.site, time,
                               count, cause, report_.stretches[cause].site, cause_time,
                               first.partner_rank, first.begin, first.end, site.call_path});
    }
  }

  // One for each kind, call and causing rank among one process's rows.
  void sum_waits(const WaitCosts::Rows& of_process, std::vector<SummedWait>& sums) const {
    std::vector<std::pair<WaitCosts::Key, WaitCosts::Cost>> rows(of_process.begin(),
                                                                 of_process.end());
    std::ranges::sort(rows, {},
                      [](const auto& row) { return std::pair(-row.second.time, row.first); });
    absl::flat_hash_map<std::tuple<mpi::WaitKind, uint64_t, int32_t>, size_t> places;
    for (const auto& [key, cost] : rows) {
      const Point call = activities_[key.call].to;
      if (places_.site_of(call) < 0) continue;
      const auto [place, is_new] =
          places.try_emplace({key.kind, call.key(), key.cause_rank}, sums.size());
      if (is_new) sums.push_back({key, cost});
      SummedWait& sum = sums[place->second];
      sum.time += cost.time + cost.of_others;
      sum.count += cost.count;
      if (is_new || end_alike(report_.stretches[stretch_ids_[sum.key.cause]],
                              report_.stretches[stretch_ids_[key.cause]]))
        sum.cause_time += cost.time;
    }
  }

  const Measurement& measured_;
  const Trace& trace_;
  const std::vector<Activity>& activities_;
  const ReportPlaces& places_;
  const ReportCounts& counts_;
  Report& report_;
  std::vector<int32_t> stretch_ids_;  // By activity; -1 for one without any time.
};

}  // namespace

Spread spread_of(const std::vector<int64_t>& times, const Report& report) {
  const auto least = std::ranges::min_element(times), most = std::ranges::max_element(times);
  return {*least, std::reduce(times.begin(), times.end()) / std::ssize(times), *most,
          report.by_rank[least - times.begin()].rank, report.by_rank[most - times.begin()].rank};
}

std::vector<int32_t> add_stretches_and_waits(const Measurement& measured,
                                             const ReportPlaces& places, const ReportCounts& counts,
                                             Anomalies& anomalies, Report& report) {
  return StretchTables(measured, places, counts, report).fill(anomalies);
}

}  // namespace weft
