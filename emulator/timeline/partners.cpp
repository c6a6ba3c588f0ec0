#include "emulator/timeline/partners.hpp"

namespace weft {
namespace {

// Of the members that have joined so far.
struct Joined {
  Arrival root, last, last_other;  // `last_other` is not the root.
  Arrival last_return;             // Into a call that completes the operation.
  int64_t time = 0, return_entry = -1;
  int32_t last_slot = 0;
  uint32_t count = 0;
  bool has_root = false;

  void add(const mpi::Participant& member) {
    const Arrival arrival = Arrival::of(member.posted);
    time = member.posted.entry;
    ++count;
    if (arrival.time > last.time) {
      last = arrival;
      last_slot = member.details.slot;
    }
    if (member.completed.entry > std::max(time, return_entry)) {
      last_return = Arrival::of(member.completed);
      return_entry = member.completed.entry;
    }
    if (member.details.is_root) {
      root = arrival;
      has_root = true;
    } else if (member.details.root != mpi::null_peer && arrival.time > last_other.time) {
      last_other = arrival;
    }
  }

  // By Scalasca's patterns.
  Arrival awaited_by(const mpi::Participant& member) const {
    const mpi::Details& details = member.details;
    switch (mpi::semantics_of(member.posted.function).flow) {
      case mpi::Flow::from_root:
        return !details.is_root && details.root != mpi::null_peer ? root : Arrival{};
      case mpi::Flow::to_root:
        return details.is_root ? last_other : Arrival{};
      case mpi::Flow::prefix:
        return last_slot < details.slot ? last : Arrival{};
      default:
        return {};
    }
  }
};

}  // namespace

void Partners::describe(Step& step) const {
  step.start = start;
  step.last = last;
  step.back = back;
  step.has_all = has_all;
  step.has_root = has_root;
}

void find_partners(const mpi::Operation& operation, const mpi::Communicator& comm,
                   const std::function<void(uint32_t thread, const Partners&)>& take) {
  const std::vector<mpi::Participant>& members = operation.participants;
  absl::InlinedVector<std::tuple<int64_t, uint32_t, const mpi::Participant*>, 8> in_order;
  for (const mpi::Participant& member : members)
    in_order.emplace_back(member.posted.entry, member.posted.thread, &member);
  std::ranges::sort(in_order);
  absl::InlinedVector<Joined, 9> so_far(1);
  for (const auto& [time, thread, member] : in_order)
    so_far.emplace_back(Joined(so_far.back())).add(*member);

  for (const mpi::Participant& member : members) {
    const int64_t exit = member.completed.exit;
    const Joined& joined = std::ranges::upper_bound(so_far, exit, {}, &Joined::time)[-1];
    take(member.completed.thread, {member.token, joined.awaited_by(member), joined.last,
                                   joined.return_entry <= exit ? joined.last_return : Arrival{},
                                   joined.count == comm.traced_members, joined.has_root});
  }
}

void SendEnds::describe(std::span<Step> steps) {
  for (Step& step : steps) {
    if (step.kind == Step::Kind::send && step.id != 0)
      open_[step.id] = {step.start, step.back, step.bytes, step.comm, step.peer, step.mode};
    if (step.kind != Step::Kind::sent) continue;
    const auto found = open_.find(step.id);
    if (found == open_.end()) continue;
    const Send& send = found->second;
    if (send.start.time <= step.time) step.start = send.start;
    if (send.back.time <= step.time) step.back = send.back;
    std::tie(step.bytes, step.comm, step.peer, step.mode) =
        std::tie(send.bytes, send.comm, send.peer, send.mode);
    open_.erase(found);
  }
}

}  // namespace weft
