#include "emulator/analysis/inspect/dependences.hpp"

namespace weft {

using Part = mpi::PendingPart;

Dependences::Group Dependences::group_of(std::vector<ProcessId> processes) {
  if (processes.empty()) return nullptr;
  return std::make_shared<const std::vector<ProcessId>>(std::move(processes));
}

// An untraced process can do anything, so nothing is known to wait for it.
Dependences::Group Dependences::group_of_one(ProcessId process) {
  return process == no_process ? nullptr : group_of({process});
}

Dependences::Dependences(const Instant& instant)
    : instant_(instant),
      trace_(instant.run.trace),
      communicators_(instant.run.definitions.communicators),
      finalizing_(trace_.processes.size()),
      is_gone_(trace_.processes.size()) {
  std::vector<bool> has_thread(trace_.processes.size()), has_lost_thread(trace_.processes.size());
  for (const ThreadId thread : trace_.threads.ids()) {
    const ProcessId process = trace_.owner_of(thread);
    const auto& call = instant.pending.calls[thread];
    if (call && call->call.function == mpi::Function::MPI_Finalize_)
      finalizing_[process] = Finalizing::inside;
    if (instant.threads[thread].last_call.function == mpi::Function::MPI_Finalize_)
      finalizing_[process] = Finalizing::done;
    if (instant.threads[thread].is_alive) has_thread[process] = true;
    if (instant.threads[thread].has_ended) has_lost_thread[process] = true;
    if (call && call->call.function == mpi::Function::MPI_Abort_) is_gone_[process] = true;
  }

  std::vector<ProcessId> ranks;
  std::map<int32_t, std::vector<ProcessId>> before_finalize;
  for (const ProcessId process : trace_.processes.ids()) {
    const Process& known = trace_.processes[process];
    const bool has_exited = has_lost_thread[process] && !has_thread[process];
    if (has_finalized(process) || has_exited || instant.returned_aborts.contains(process) ||
        instant.failures.deaths().contains(process) ||
        (instant.is_live && known.was_running == false && known.ending != Ending::unrecorded) ||
        (instant.is_last && known.ending == Ending::exited_early)) {
      is_gone_[process] = true;
    }
    if (known.rank >= 0) ranks.push_back(process);
    if (known.rank >= 0 && finalizing_[process] == Finalizing::not_yet)
      before_finalize[known.job].push_back(process);
  }
  for (auto& [job, processes] : before_finalize)
    before_finalize_[job] = group_of(std::move(processes));
  for (const mpi::PendingHalf& half : instant.pending.halves) halves_[half.serial] = &half.half;
  if (std::ssize(ranks) == trace_.rank_count) all_ranks_ = group_of(std::move(ranks));
  gather();
  list_lockers();
}

void Dependences::gather() {
  for (const mpi::Operation& operation : instant_.pending.operations)
    gatherings[{operation.comm, operation.number, operation.start}].members =
        operation.participants;
  const auto add = [&](const Part& part) {
    if (part.kind == Part::Kind::collective)
      gatherings[{part.details.comm, part.details.operation, part.start}].members.push_back(
          {part.posted, {}, part.details});
  };
  for (const auto& requests : instant_.pending.requests) std::ranges::for_each(requests, add);
  for (const auto& call : instant_.pending.calls) {
    // The parts of a Wait are among the requests, and a persistent one's maker starts nothing.
    if (!call || mpi::spec_of(call->call.function).kind == mpi::Kind::persistent) continue;
    for (const Part& part : call->parts) {
      if (part.posted.exit == never) add(part);
    }
  }

  for (auto& [key, gathering] : gatherings) {
    const mpi::Groups& comm = communicators_.groups_of(std::get<0>(key));
    std::ranges::sort(gathering.members, {},
                      [](const mpi::Participant& member) { return member.details.slot; });
    std::vector<ProcessId> absent = comm.members;
    std::array<std::vector<ProcessId>, 2> sides;
    for (const mpi::Participant& member : gathering.members) {
      const ProcessId process = std::exchange(absent[member.details.slot], no_process);
      if (process == no_process) continue;
      sides[mpi::agree(gathering.members[0], member, comm.is_inter()) ? 1 : 0].push_back(process);
    }
    for (int32_t slot = 0; slot < std::ssize(absent); ++slot) {
      const auto [id, number, start] = key;
      if (communicators_.dropped.has_passed(id, number, start, slot)) absent[slot] = no_process;
      if (absent[slot] != no_process) gathering.absent_slots.push_back(slot);
    }
    std::erase(absent, no_process);
    gathering.is_absent.insert(absent.begin(), absent.end());
    gathering.absent = group_of(std::move(absent));
    gathering.is_mismatched = !sides[0].empty();
    gathering.sides = {group_of(std::move(sides[0])), group_of(std::move(sides[1]))};
  }
}

Dependences::Group Dependences::senders_to(const mpi::Envelope& envelope) const {
  const mpi::Groups& comm = communicators_.groups_of(envelope.comm);
  const bool are_second = comm.is_inter() && envelope.destination < comm.sizes[0];
  const auto [senders, is_new] = senders_.try_emplace({envelope.comm, are_second});
  if (!is_new) return senders->second;
  const auto members = std::span(comm.members)
                           .subspan(are_second ? comm.sizes[0] : 0, comm.sizes[are_second ? 1 : 0]);
  if (std::ranges::count(members, no_process) == 0)
    senders->second = group_of({members.begin(), members.end()});
  return senders->second;
}

Dependences::Group Dependences::absent_from(const Gathering& gathering, const mpi::Edge& edge) {
  const auto index_of = [&](int32_t slot) -> size_t {
    return std::ranges::lower_bound(gathering.absent_slots, slot) - gathering.absent_slots.begin();
  };
  const size_t first = index_of(edge.first), end = index_of(edge.last);
  if (first == end) return nullptr;
  Group& group = gathering.absent_among[{first, end}];
  const auto absent = std::span(*gathering.absent).subspan(first, end - first);
  if (group == nullptr) group = group_of({absent.begin(), absent.end()});
  return group;
}

Dependences::Need Dependences::need_of_collective(ThreadId thread, const Part& part) const {
  const auto found = gatherings.find({part.details.comm, part.details.operation, part.start});
  if (found == gatherings.end()) return {};
  const Gathering& gathering = found->second;
  const mpi::Groups& comm = communicators_.groups_of(part.details.comm);
  const bool is_inter = comm.is_inter();
  if (gathering.is_mismatched)
    return {
        gathering.sides[mpi::agree(gathering.members[0], {part.posted, {}, part.details}, is_inter)
                            ? 0
                            : 1]};
  const auto [needed, held] =
      mpi::edges_of(mpi::Part::of_collective(part.posted.function, part.details, comm.sizes));
  const bool knows_whom = needed.whom != mpi::Whom::root || part.details.root >= 0;
  if (Group absent = needed && knows_whom ? absent_from(gathering, needed) : nullptr)
    return {std::move(absent)};
  std::array<std::vector<ProcessId>, 2> absent_neighbours;
  for (const auto& [is_source, neighbour] : part.neighbours) {
    if (gathering.is_absent.contains(neighbour))
      absent_neighbours[is_source ? 1 : 0].push_back(neighbour);
  }
  if (!absent_neighbours[1].empty()) return {group_of(std::move(absent_neighbours[1]))};
  // If this collective was ever seen to end, it may just be passing.
  const bool is_certain = !instant_.threads[thread].collectives_left.contains(part.posted.site);
  if (const auto quarrel =
          instant_.agreement.quarrel_in(part.details.comm, part.details.operation)) {
    std::vector<ProcessId> others = {quarrel->first, quarrel->second};
    std::erase(others, trace_.owner_of(thread));
    if (!others.empty()) return {group_of(std::move(others)), false, is_certain, true};
  }
  return {part.neighbours.empty() ? absent_from(gathering, held)
                                  : group_of(std::move(absent_neighbours[0])),
          false, is_certain, true};
}

Dependences::Need Dependences::need_of(ThreadId thread, const Part& part) const {
  const mpi::Envelope& envelope = part.envelope;
  if (envelope.comm == unknown_comm) return {};
  if (part.kind == Part::Kind::collective) return need_of_collective(thread, part);
  const mpi::Pending& pending = instant_.pending;
  if (pending.unready.contains(part.serial)) return {group_of_one(trace_.owner_of(thread))};
  if (part.kind == Part::Kind::probe) {
    if (std::ranges::any_of(instant_.unmet_sends_to(envelope.comm, envelope.destination),
                            [&](const auto* send) { return accepts(envelope, send->envelope); }))
      return {};
  } else if (instant_.is_met(part.serial)) {
    // A matched probe is not yet a receive, and a partitioned send has yet to get its data.
    const mpi::PendingHalf* partner = instant_.partner_of(part.serial);
    if (partner == nullptr || (!pending.only_probed.contains(partner->serial) &&
                               !pending.unready.contains(partner->serial)))
      return {};
  }
  if (part.kind != Part::Kind::send) {
    if (envelope.source == mpi::any_peer) return {senders_to(envelope), true};
    return {group_of_one(communicators_.process_in(envelope.comm, envelope.source))};
  }
  const mpi::Half& half = *halves_.at(part.serial);
  const mpi::Edge edge =
      mpi::edges_of({mpi::Flow::out, half.bytes, half.mode}, instant_.eager_limit).needed;
  if (!edge) return {};
  return {group_of_one(communicators_.process_in(envelope.comm, envelope.destination)), false,
          edge.strength >= mpi::Strength::likely, edge.strength < mpi::Strength::certain};
}

WaitGraph::Verdict Dependences::judge(bool assumes_worst) const {
  using Needs = WaitGraph::Needs;
  WaitGraph graph(trace_.processes.size());
  const WaitGraph::Node free = graph.add(Needs::all);
  std::map<Group, WaitGraph::Node> node_of_group;
  std::vector<bool> is_in_mpi(trace_.processes.size()), is_waiting(trace_.threads.size());
  for (const ThreadId thread : trace_.threads.ids()) {
    const ProcessId process = trace_.owner_of(thread);
    if (is_gone(process)) continue;
    const std::vector<Need> needs = needs_of(thread);
    is_waiting[thread] = instant_.pending.calls[thread] || !needs.empty();
    if (!is_waiting[thread]) continue;
    is_in_mpi[process] = true;
    // The trace of a process that stopped recording says nothing of where it is now.
    if (needs.empty() || instant_.threads[thread].goes_on ||
        trace_.processes[process].ending == Ending::unrecorded) {
      graph.link(process, free);
      continue;
    }
    const WaitGraph::Node node = graph.add(needs_any(thread) ? Needs::any : Needs::all);
    graph.link(process, node);
    for (const Need& need : needs) {
      const auto [group, is_new] = node_of_group.try_emplace(need.processes);
      if (is_new)
        group->second =
            graph.add(need.needs_any ? Needs::any : Needs::all,
                      std::vector<WaitGraph::Node>(need.processes->begin(), need.processes->end()));
      graph.link(node, need.is_certain || assumes_worst ? group->second : free);
    }
  }
  for (const ThreadId thread : trace_.threads.ids()) {
    const ProcessId process = trace_.owner_of(thread);
    const bool may_call_beside = !assumes_worst && !trace_.processes[process].has_one_mpi_thread &&
                                 finalizing_[process] == Finalizing::not_yet &&
                                 !instant_.threads[thread].has_ended && !is_waiting[thread];
    if (!is_gone(process) && (!is_in_mpi[process] || may_call_beside)) graph.link(process, free);
  }
  return graph.judge();
}

}  // namespace weft
