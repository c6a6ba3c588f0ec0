// The model's part that lists what is under way.
#include <algorithm>

#include "emulator/mpi/model.hpp"

namespace weft::mpi {

void Model::list_parts(const Work& work, const Call& posted,
                       std::vector<PendingPart>& parts) const {
  using enum PendingPart::Kind;
  const auto add = [&](PendingPart::Kind kind, const Side& side, const Matcher::Ticket& ticket,
                       const Envelope& pattern) {
    if (ticket.serial != 0)
      parts.push_back({kind, posted, Matcher::envelope_of(ticket, pattern), ticket.serial,
                       side.datatype, side.count});
  };
  add(receive, work.receive, work.receive_ticket, incoming(work.receive));
  add(send, work.send, work.send_ticket, outgoing(work.send));
  if (work.details.comm == unknown_comm) return;
  parts.push_back({.kind = collective,
                   .posted = posted,
                   .envelope = {work.details.comm, work.details.slot},
                   .details = work.details,
                   .start = work.starts});
}

// The active ones. A list keeps no order, so its requests come in that of their making.
std::vector<const Model::Work*> Model::awaited_by(ThreadId thread, const OpenCall& open) {
  std::vector<uint64_t> awaited = open.awaited;
  if (open.results.awaited_list) {
    const auto& list = stacks_[thread].awaited_lists[*open.results.awaited_list];
    awaited.assign(list.begin(), list.end());
  }
  std::vector<const Work*> works;
  absl::flat_hash_map<uint64_t, size_t> times_seen;
  for (const uint64_t handle : awaited) {
    // The n-th use of a shared handle stands for its n-th newest request.
    const auto sharing = handles().requests.find(handle);
    const size_t earlier = times_seen[handle]++;
    if (sharing == handles().requests.end() || earlier >= sharing->second.size()) continue;
    const Work* work = sharing->second.rbegin()[static_cast<ptrdiff_t>(earlier)];
    if (work->is_active) works.push_back(work);
  }
  if (open.results.awaited_list) std::ranges::sort(works, {}, &Work::made_at);
  return works;
}

Pending Model::pending() {
  Pending pending{{stacks_.size(), std::nullopt},
                  {handles_.size(), std::vector<PendingPart>()},
                  matcher_.unpaired()};
  for (const auto& [key, operation] : operations_.open()) pending.operations.push_back(operation);

  for (const ProcessId process : share_.processes) {
    std::map<uint64_t, const Work*> in_order;
    for (const auto& [handle, sharing] : handles_[process].requests) {
      for (const Work* work : sharing) {
        if (work->is_active) in_order[work->made_at] = work;
      }
    }
    for (const auto& [made_at, work] : in_order)
      list_parts(*work, work->posted, pending.requests[process]);
  }

  for (const ThreadId thread : share_.threads) {
    if (stacks_[thread].innermost == nullptr) continue;
    OpenCall& open = *stacks_[thread].innermost;
    const Work& own = work_of(open);
    PendingCall& call = pending.calls[thread].emplace(PendingCall{open.call});
    list_parts(own, open.call, call.parts);
    if (call.parts.empty() && own.probe.peer != null_peer)
      call.parts.push_back({PendingPart::Kind::probe, open.call, incoming(own.probe)});
    process_ = trace_.owner_of(thread);
    for (const Work* work : awaited_by(thread, open)) {
      const size_t known_parts = call.parts.size();
      list_parts(*work, work->posted, call.parts);
      call.awaits_unknown = call.awaits_unknown || call.parts.size() == known_parts;
    }
  }
  return pending;
}

}  // namespace weft::mpi
