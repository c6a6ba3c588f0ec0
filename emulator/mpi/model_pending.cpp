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
  if (work.has_neighbours)
    parts.back().neighbours.assign(neighbours_.at(&work).begin(), neighbours_.at(&work).end());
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

void Model::list_requests(ProcessId process, Pending& pending) {
  const Handles& own = handles_[process];
  std::map<uint64_t, std::pair<const Work*, uint64_t>> in_order;
  for (const auto& [handle, sharing] : own.requests) {
    for (const Work* work : sharing) in_order[work->made_at] = {work, handle};
  }
  std::map<uint64_t, uint64_t> left_of_shared;
  for (const auto& [handle, shared] : own.shared_handles) left_of_shared[handle] = shared.forgotten;
  std::vector<PendingPart>& parts = pending.requests[process];
  for (const auto& [made_at, request] : in_order) {
    const auto [work, handle] = request;
    const size_t known_parts = parts.size();
    if (work->is_active) list_parts(*work, work->posted, parts);
    if (has_all_arguments_ && work->is_active && work->send_ticket.serial != 0 &&
        work->ready_partitions < work->partitions)
      pending.unready.insert(work->send_ticket.serial);
    if (work->is_active && left_of_shared.contains(handle)) {
      ++left_of_shared[handle];
    } else {
      pending.open_requests[process].push_back(
          {{work->posted},
           1,
           work->is_active,
           parts.size() > known_parts || semantics_of(work->posted.function).communicates});
    }
  }
  for (const auto& [handle, count] : left_of_shared) {
    if (count == 0) continue;
    OpenRequests& requests = pending.open_requests[process].emplace_back(OpenRequests{{}, count});
    for (const auto& [place, maker] : own.shared_handles.at(handle).makers)
      requests.makers.push_back(maker);
  }
}

Pending Model::pending() {
  Pending pending{{stacks_.size(), std::nullopt},
                  {handles_.size(), std::vector<PendingPart>()},
                  matcher_.unpaired()};
  for (const auto& [key, operation] : operations_.open()) pending.operations.push_back(operation);

  pending.open_requests.resize(handles_.size());
  for (const ProcessId process : share_.processes) {
    list_requests(process, pending);
    for (const auto& [handle, message] : handles_[process].messages)
      pending.only_probed.insert(message.second.serial);
    for (const auto& [handle, window] : handles_[process].windows) {
      if (window.member.comm != unknown_comm)
        pending.windows[window.number][process] = &window.epochs;
    }
  }

  for (const ThreadId thread : share_.threads) {
    if (stacks_[thread].innermost == nullptr) continue;
    OpenCall& open = *stacks_[thread].innermost;
    const Work& own = work_of(open);
    PendingCall& call = pending.calls[thread].emplace(PendingCall{describe(open)});
    if (stacks_[thread].depth > 1) call.outer = describe(*(&open - 1));
    list_parts(own, open.call, call.parts);
    if (const Shared* file = open.results.shared;
        file != nullptr && semantics_of(open.call.function).waiting == Waiting::split_collective) {
      const Work begun{.details = {file->member.comm, file->operation, file->member.slot},
                       .starts = file->starts};
      Call posted = file->last_collective;
      posted.exit = open.call.entry;
      list_parts(begun, posted, call.parts);
    }
    if (call.parts.empty() && own.probe.peer != null_peer)
      call.parts.push_back({PendingPart::Kind::probe, open.call, incoming(own.probe)});
    turn_to(thread);
    for (const Work* work : awaited_by(thread, open)) {
      const size_t known_parts = call.parts.size();
      list_parts(*work, work->posted, call.parts);
      call.awaits_unknown = call.awaits_unknown || call.parts.size() == known_parts;
    }
  }
  return pending;
}

}  // namespace weft::mpi
