#include "emulator/analysis/replay/network.hpp"

namespace weft::replay {

Network::Network(const mpi::Run& run, const Share& share, const Machine& machine,
                 std::function<void(ActorId)> wake)
    : run_(run),
      share_(share),
      machine_(machine),
      eager_limit_{static_cast<int64_t>(std::min(machine.eager_limit, 4e18))},
      wake_(std::move(wake)) {
  for (const ThreadId thread : run.trace.threads.ids())
    nodes_.push_back(machine.ranks_per_node > 0 ? run.trace.rank_of(thread) / machine.ranks_per_node
                                                : run.trace.loom_of(thread).host);
}

const Network::Spread& Network::spread_of(CommId comm) {
  const mpi::Groups& group = run_.definitions.communicators.groups_of(comm);
  const auto [spread, is_new] = spreads_.try_emplace(&group);
  if (!is_new) return spread->second;
  const Trace& trace = run_.trace;
  std::set<uint32_t> nodes, others;
  Spread& made = spread->second;
  for (int32_t slot = 0; slot < std::ssize(group.members); ++slot) {
    const ProcessId process = group.members[slot];
    if (process == no_process) continue;
    nodes.insert(nodes_[trace.threads_of(process).first]);
    ++made.traced[slot < group.sizes[0] ? 0 : 1];
    made.own_members += share_.owns(process) ? 1 : 0;
    if (!share_.owns(process)) others.insert(share_.worker_of(process));
  }
  made.is_inside = nodes.size() <= 1;
  made.other_workers.assign(others.begin(), others.end());
  return made;
}

// Returns when both are free.
[[gnu::noinline]] double Network::reserve_links(const Message& message, double time,
                                                double length) {
  const bool is_inside = nodes_[message.from] == nodes_[message.to];
  const auto link = [&](ThreadId thread, bool is_out) {
    return std::tuple(is_inside, is_inside ? uint32_t{run_.trace.owner_of(thread)} : nodes_[thread],
                      is_out);
  };
  const std::array links = {link(message.from, true), link(message.to, false)};
  for (const auto& used : links) time = std::max(time, free_at_[used]);
  for (const auto& used : links) free_at_[used] = time + length;
  return time;
}

void Network::transfer(Message& message) {
  Moment start = message.is_eager ? message.sent : std::max(message.sent, message.posted);
  const double length = link_of(message).transfer_time(message.bytes);
  if (machine_.has_contention) start.time = reserve_links(message, start.time, length);
  message.arrived = start + (length + link_of(message).latency);
  message.left = message.is_buffered ? message.sent
                 : message.is_eager  ? start + length
                                     : message.arrived;
}

void Network::start(ThreadId thread, const Op& op, Moment now) {
  if (op.kind == Op::Kind::join) return join(op, now);
  const bool is_shared = !share_.owns(ThreadId{op.peer});
  if (is_shared) starts_.post(share_.worker_of(ThreadId{op.peer}), {thread, op, now});
  start_message(thread, op, now, is_shared);
}

bool Network::exchange(Workers& workers) {
  for (const auto& [key, joins] : untold_) {
    for (const uint32_t worker : spread_of(joins.comm).other_workers) joins_.post(worker, joins);
  }
  untold_.clear();
  if (workers.is_alone() || !workers.any(starts_.has_any() || joins_.has_any())) return false;
  for (const auto& [thread, op, now] : starts_.deliver(workers))
    start_message(thread, op, now, false);
  for (const Joins& joins : joins_.deliver(workers)) add_joins(joins);
  return true;
}

[[gnu::flatten]] void Network::start_message(ThreadId thread, const Op& op, Moment now,
                                             bool is_shared) {
  const auto entry = messages_.try_emplace(op.id).first;
  Message& message = entry->second;
  message.parts += is_shared ? 1 : 0;  // The other end is on another worker.
  if (op.kind == Op::Kind::send) {
    message.sent = now;
    message.bytes = static_cast<double>(op.amount);
    message.from = thread;
    message.to = ThreadId{op.peer};
    const mpi::Edge edge = mpi::edges_of({mpi::Flow::out, op.amount, op.mode}, eager_limit_).needed;
    message.is_buffered = !edge;
    message.is_eager = !edge.needs_progress;
  } else {
    message.posted = now;
  }
  if (message.sent.is_known() && !message.arrived.is_known() &&
      (message.is_eager || message.posted.is_known()))
    transfer(message);
  for (const ActorId waiter : message.waiters) wake_(waiter);
  message.waiters.clear();
  if (++message.parts == 4) messages_.erase(entry);
}

[[gnu::flatten]] Moment Network::end(ActorId actor, const Op& op, Moment now) {
  if (op.kind == Op::Kind::joined) return end_operation(actor, op, now);
  const auto entry = messages_.try_emplace(op.id).first;
  Message& message = entry->second;
  Moment end = now;
  if (op.waits && op.kind == Op::Kind::sent) end = message.left;
  if (op.waits && op.kind == Op::Kind::probed)
    end = message.sent.is_known() ? message.sent + link_of(message).latency : Moment{};
  if (op.waits && op.kind == Op::Kind::received)
    end = message.posted.is_known() && message.arrived.is_known()
              ? std::max(message.arrived, message.posted)
              : Moment{};
  if (!end.is_known()) {
    message.waiters.push_back(actor);
  } else if (op.kind != Op::Kind::probed && ++message.parts == 4) {
    messages_.erase(entry);
  }
  return end;
}

void Network::Joins::add(const Joins& more) {
  std::tie(comm, id, slot) = std::tie(more.comm, more.id, more.slot);
  root = std::max(root, more.root);
  bytes = std::max(bytes, more.bytes);
  for (const size_t group : {0, 1}) {
    last[group] = std::max(last[group], more.last[group]);
    counts[group] += more.counts[group];
  }
}

mpi::Edges Network::edges_of(const Op& op) const {
  const mpi::Details details{.slot = static_cast<int32_t>(op.peer),
                             .is_root = op.is_root,
                             .root = op.tag,
                             .sent = op.amount};
  const auto sizes = run_.definitions.communicators.groups_of(op.comm).sizes;
  return mpi::edges_of(mpi::Part::of_collective(op.call.function, details, sizes), eager_limit_);
}

[[gnu::noinline]] void Network::join(const Op& op, Moment now) {
  Joins own{op.comm, op.id, op.is_root ? now : Moment{}, static_cast<double>(op.amount)};
  const size_t group =
      std::cmp_less(op.peer, run_.definitions.communicators.groups_of(op.comm).sizes[0]) ? 0 : 1;
  own.last[group] = now;
  own.counts[group] = 1;
  if (edges_of(op).needed.whom == mpi::Whom::lower) own.slot = op.peer;
  if (!spread_of(op.comm).other_workers.empty()) untold_[{own.comm, own.id, own.slot}].add(own);
  add_joins(own);
}

void Network::add_joins(const Joins& joins) {
  Operation& operation = operations_[{joins.comm, joins.id}];
  const mpi::Groups& comm = run_.definitions.communicators.groups_of(joins.comm);
  const Spread& spread = spread_of(joins.comm);
  operation.joins.add(joins);
  const uint32_t scanned = operation.scanned;
  if (joins.slot != UINT32_MAX) {
    std::vector<Moment>& by_slot = operation.by_slot;
    by_slot.resize(comm.members.size());
    by_slot[joins.slot] = std::max(joins.last[0], joins.last[1]);
    for (uint32_t& slot = operation.scanned;
         slot < by_slot.size() && (by_slot[slot].is_known() || comm.members[slot] == no_process);
         ++slot)
      by_slot[slot] = std::max(slot > 0 ? by_slot[slot - 1] : Moment{0}, by_slot[slot]);
  }
  const auto completes = [&](size_t group) {
    return joins.counts[group] > 0 && operation.joins.counts[group] == spread.traced[group];
  };
  if (completes(0) || completes(1) || joins.root.is_known() || operation.scanned > scanned)
    std::ranges::for_each(std::exchange(operation.waiters, {}), std::ref(wake_));
  if (operation.joins.counts == spread.traced && operation.ended == spread.own_members)
    operations_.erase({joins.comm, joins.id});
}

[[gnu::noinline]] Moment Network::end_operation(ActorId actor, const Op& op, Moment now) {
  Operation& operation = operations_[{op.comm, op.id}];
  const Joins& joins = operation.joins;
  const mpi::Groups& comm = run_.definitions.communicators.groups_of(op.comm);
  const Spread& spread = spread_of(op.comm);
  const Link& link = spread.is_inside ? machine_.inside : machine_.between;
  const bool has_all = joins.counts == spread.traced;
  const auto [needed, held] = edges_of(op);
  const auto when_joined = [&](const mpi::Edge& edge) -> Moment {
    if (edge.whom == mpi::Whom::root) return joins.root;
    if (edge.whom == mpi::Whom::lower)
      return op.peer < operation.scanned ? operation.by_slot[op.peer] : Moment{};
    if (edge.whom == mpi::Whom::everyone)
      return has_all ? std::max(joins.last[0], joins.last[1]) : Moment{};
    const size_t group = edge.first < comm.sizes[0] ? 0 : 1;
    return joins.counts[group] == spread.traced[group] ? std::max(joins.last[group], Moment{0})
                                                       : Moment{};
  };
  const bool is_held =
      held.strength >= mpi::Strength::likely && op.mode == mpi::SendMode::synchronous;
  Moment end = now;
  if (op.waits && !needed && !is_held) {
    end = now + (comm.members.size() > 1 ? link.transfer_time(static_cast<double>(op.amount)) : 0);
  } else if (op.waits) {
    end = when_joined(needed ? needed : held);
    if (!end.is_known()) {
      operation.waiters.push_back(actor);
      return end;
    }
    end = end + machine_.collective_factor * collective_time(op.call, comm.members.size(),
                                                             link.latency,
                                                             link.transfer_time(joins.bytes));
  }
  if (++operation.ended == spread.own_members && has_all) operations_.erase({op.comm, op.id});
  return end;
}

}  // namespace weft::replay
