// Brings what each worker has measured of its processes to the first.
#include "emulator/analysis/report/measurement.hpp"
#include "emulator/workers/packing.hpp"

namespace weft {
namespace {

template <class Key, class Value>
using Pairs = std::vector<std::pair<Key, Value>>;

template <class Key, class Value>
Pairs<Key, Value> pairs_of(const absl::flat_hash_map<Key, Value>& map) {
  return {map.begin(), map.end()};
}

struct OfProcess {
  uint32_t process = 0;
  Profile::OfProcess profile;
  std::vector<Measurement::Times> activities;
  Pairs<WaitCosts::Key, WaitCosts::Cost> waits;

  void serialize(auto& archive) {
    archive(process, profile.calls, profile.regions, profile.files, profile.flush_time,
            profile.marks, profile.idle_polls, activities, waits);
  }
};

struct OfWorker {
  std::vector<OfProcess> processes;
  std::vector<Point> points;
  Pairs<uint32_t, uint32_t> first_uses;
  std::array<int64_t, 3> messages{};
  decltype(Profile::sizes) sizes;
  Pairs<std::pair<int32_t, int32_t>, Profile::Flow> traffic;
  decltype(WaitCosts::by_kind) by_kind{};
  Pairs<std::pair<ActivityId, int32_t>, int64_t> by_cause;

  void serialize(auto& archive) {
    archive(processes, points, first_uses, messages, sizes, traffic, by_kind, by_cause);
  }
};

void add_profile(OfWorker& theirs, Profile& profile) {
  std::vector<uint32_t> ids;
  for (size_t i = 0; i < theirs.points.size(); ++i) {
    const uint32_t id = ids.emplace_back(profile.id_of(theirs.points[i]));
    profile.first_uses[id] = std::min(profile.first_uses[id], theirs.first_uses[i]);
  }
  for (OfProcess& process : theirs.processes) {
    const std::vector<Tally> calls = std::exchange(process.profile.calls, {});
    for (size_t i = 0; i < calls.size(); ++i) grown(process.profile.calls, ids[i]) = calls[i];
    profile.processes[process.process] = std::move(process.profile);
  }
  profile.matched += theirs.messages[0];
  profile.unmatched_sends += theirs.messages[1];
  profile.unmatched_receives += theirs.messages[2];
  for (size_t bits = 0; bits < theirs.sizes.size(); ++bits)
    profile.sizes[bits] += theirs.sizes[bits];
  for (const auto& [ranks, flow] : theirs.traffic) profile.traffic[ranks] += flow;
}

}  // namespace

void Measurement::gather_on_first() {
  const Trace& trace = run.trace;
  states = trace.workers->join(trace.own_threads.of(states));
  OfWorker own;
  if (!trace.workers->is_first()) {
    own = {{},
           profile.points,
           profile.first_uses,
           {profile.matched, profile.unmatched_sends, profile.unmatched_receives},
           profile.sizes,
           pairs_of(profile.traffic),
           waits.by_kind,
           pairs_of(waits.by_cause)};
    for (const uint32_t process : trace.own_processes)
      own.processes.push_back({process, std::move(profile.processes[process]),
                               std::move(activities[process]), pairs_of(waits.rows[process])});
  }
  gather(*trace.workers, Workers::To::first, own, [&](uint32_t /*worker*/, OfWorker& theirs) {
    add_profile(theirs, profile);
    for (OfProcess& process : theirs.processes) {
      activities[process.process] = std::move(process.activities);
      waits.rows[process.process].insert(process.waits.begin(), process.waits.end());
    }
    for (size_t kind = 0; kind < wait_kinds.size(); ++kind)
      waits.by_kind[kind] += theirs.by_kind[kind];
    for (const auto& [cause, time] : theirs.by_cause) waits.by_cause[cause] += time;
  });
}

}  // namespace weft
