#include "emulator/timeline/members.hpp"

#include <absl/container/inlined_vector.h>

namespace weft {
namespace {

// Of some members: the last arrival, and when all of them had joined.
struct Latest {
  Arrival arrival;
  int64_t entry = -1, joined = -1;  // The first is that arrival's call's.

  void add(const mpi::Call& posted) {
    const Arrival own = Arrival::of(posted);
    if (own.time > arrival.time ||
        (own.time == arrival.time &&
         std::pair(posted.entry, own.thread) < std::pair(entry, arrival.thread))) {
      arrival = own;
      entry = posted.entry;
    }
    joined = std::max(joined, posted.entry);
  }
};

// Of the members that have joined by some time.
struct SoFar {
  Latest all;
  std::array<Latest, 2> groups;
  Arrival last_return;  // Into a call that completes the operation.
  int64_t return_entry = -1, bytes = 0;
  std::array<uint32_t, 2> counts{};
  const mpi::Participant* root = nullptr;

  void add(const mpi::Participant& member, size_t group) {
    all.add(member.posted);
    groups[group].add(member.posted);
    ++counts[group];
    bytes = std::max({bytes, member.details.sent, member.details.received});
    if (member.details.is_root) root = &member;
    if (member.completed.entry > std::max(member.posted.entry, return_entry)) {
      last_return = Arrival::of(member.completed);
      return_entry = member.completed.entry;
    }
  }
};

// For each slot, of it and those below. A traced member that never joins does so at `never`.
std::vector<Latest> prefixes_of(const mpi::Operation& operation, const mpi::Groups& comm) {
  std::vector<const mpi::Participant*> by_slot(comm.members.size());
  for (const mpi::Participant& member : operation.participants)
    by_slot[member.details.slot] = &member;
  std::vector<Latest> prefixes;
  for (Latest below; const mpi::Participant* member : by_slot) {
    if (member != nullptr) {
      below.add(member->posted);
    } else if (comm.members[prefixes.size()] != no_process) {
      below.joined = never;
    }
    prefixes.push_back(below);
  }
  return prefixes;
}

}  // namespace

void describe_members(const mpi::Operation& operation, const mpi::Communicators& communicators,
                      const std::function<void(const mpi::Participant&, const Collective&)>& take) {
  const mpi::Groups& comm = communicators.groups_of(operation.comm);
  const auto group_of = [&](int32_t slot) -> size_t { return slot < comm.sizes[0] ? 0 : 1; };
  absl::InlinedVector<std::tuple<int64_t, ThreadId, const mpi::Participant*>, 8> in_order;
  for (const mpi::Participant& member : operation.participants)
    in_order.emplace_back(member.posted.entry, member.posted.thread, &member);
  std::ranges::sort(in_order);
  absl::InlinedVector<SoFar, 9> history(1);
  for (const auto& [time, thread, member] : in_order)
    history.emplace_back(SoFar(history.back())).add(*member, group_of(member->details.slot));
  const auto second = std::span(comm.members).last(comm.sizes[1]);
  const auto traced_second =
      static_cast<uint32_t>(std::ssize(second) - std::ranges::count(second, no_process));
  const std::array traced = {comm.traced_members - traced_second, traced_second};
  std::vector<Latest> prefixes;

  for (const mpi::Participant& member : operation.participants) {
    const int64_t exit = member.completed.exit;
    const SoFar& so_far = std::ranges::upper_bound(
        history, exit, {}, [](const SoFar& then) { return then.all.joined; })[-1];
    Collective part = Collective::of(member, operation.start);
    Collective::Others& others = part.others;
    others = {.last = so_far.all.arrival,
              .back = so_far.return_entry <= exit ? so_far.last_return : Arrival{},
              .bytes = so_far.bytes,
              .has_all = so_far.counts == traced};
    const mpi::Edge edge = part.edges(communicators).needed;
    if (!edge) {
      others.has_needed = true;
    } else if (edge.whom == mpi::Whom::root) {
      others.has_needed = so_far.root != nullptr;
      if (others.has_needed) others.needed = Arrival::of(so_far.root->posted);
    } else if (edge.whom == mpi::Whom::lower) {
      if (prefixes.empty()) prefixes = prefixes_of(operation, comm);
      const Latest& lower = prefixes[edge.last - 1];
      others.has_needed = lower.joined <= exit && lower.joined != never;
      if (others.has_needed) others.needed = lower.arrival;
    } else {
      const size_t group = group_of(edge.first);
      others.has_needed = so_far.counts[group] == traced[group];
      others.needed = so_far.groups[group].arrival;
    }
    take(member, part);
  }
}

}  // namespace weft
