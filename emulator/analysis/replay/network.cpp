#include "emulator/analysis/replay/network.hpp"

namespace weft::replay {

using mpi::Flow;

Network::Network(const mpi::Run& run, const Machine& machine, std::function<void(ActorId)> wake)
    : run_(run),
      machine_(machine),
      wake_(std::move(wake)),
      starts_(*run.trace.workers),
      joins_(*run.trace.workers) {
  for (size_t thread = 0; thread < run.trace.threads.size(); ++thread)
    nodes_.push_back(machine.ranks_per_node > 0 ? run.trace.rank_of(thread) / machine.ranks_per_node
                                                : run.trace.loom_of(thread).host);
}

const Network::Spread& Network::spread_of(mpi::CommId comm) {
  const auto [spread, is_new] = spreads_.try_emplace(comm);
  if (!is_new) return spread->second;
  const Trace& trace = run_.trace;
  std::set<uint32_t> nodes, others;
  uint32_t own = 0;
  for (const uint32_t process : run_.definitions.communicators.all[comm].members) {
    if (process == mpi::unknown_process) continue;
    nodes.insert(nodes_[trace.threads_of(process)[0]]);
    trace.own_processes.contains(process) ? void(++own)
                                          : void(others.insert(trace.processes[process].worker));
  }
  return spread->second = {nodes.size() <= 1, own, {others.begin(), others.end()}};
}

void Network::transfer(Message& message) {
  Moment start = message.is_eager ? message.sent : std::max(message.sent, message.posted);
  const double length = link_of(message).transfer_time(message.bytes);
  if (machine_.has_contention) {
    const bool is_inside = nodes_[message.from] == nodes_[message.to];
    const auto link = [&](uint32_t thread, bool is_out) {
      return std::tuple(is_inside, is_inside ? run_.trace.threads[thread].process : nodes_[thread],
                        is_out);
    };
    for (const auto& used : {link(message.from, true), link(message.to, false)})
      start.time = std::max(start.time, free_at_[used]);
    for (const auto& used : {link(message.from, true), link(message.to, false)})
      free_at_[used] = start.time + length;
  }
  message.arrived = start + (length + link_of(message).latency);
  message.left = message.is_buffered ? message.sent
                 : message.is_eager  ? start + length
                                     : message.arrived;
}

void Network::start(uint32_t thread, const Op& op, Moment now) {
  if (op.kind == Op::Kind::join) return join(op, now);
  const bool is_shared = !run_.trace.owns(op.peer);
  if (is_shared) starts_.post(run_.trace.worker_of(op.peer), {thread, op, now});
  start_message({thread, op, now}, is_shared);
}

bool Network::exchange() {
  Workers& workers = *run_.trace.workers;
  for (const auto& [key, joins] : untold_) {
    for (const uint32_t worker : spread_of(joins.comm).other_workers) joins_.post(worker, joins);
  }
  untold_.clear();
  if (workers.is_alone() || !workers.any(starts_.has_any() || joins_.has_any())) return false;
  for (const Start& start : starts_.deliver()) start_message(start, false);
  for (const Joins& joins : joins_.deliver()) add_joins(joins);
  return true;
}

void Network::start_message(const Start& start, bool is_shared) {
  const auto& [thread, op, now] = start;
  Message& message = messages_[op.id];
  message.parts += is_shared ? 1 : 0;  // The other end is on another worker.
  if (op.kind == Op::Kind::send) {
    message.sent = now;
    message.bytes = static_cast<double>(op.amount);
    message.from = thread;
    message.to = op.peer;
    message.is_buffered = op.mode == mpi::SendMode::buffered;
    message.is_eager = message.is_buffered || (op.mode == mpi::SendMode::standard &&
                                               message.bytes <= machine_.eager_limit);
  } else {
    message.posted = now;
  }
  if (message.sent.is_known() && !message.arrived.is_known() &&
      (message.is_eager || message.posted.is_known()))
    transfer(message);
  std::ranges::for_each(message.waiters, wake_);
  message.waiters.clear();
  if (++message.parts == 4) messages_.erase(op.id);
}

Moment Network::end(ActorId actor, const Op& op, Moment now) {
  if (op.kind == Op::Kind::joined) return end_operation(actor, op, now);
  Message& message = messages_[op.id];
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
    messages_.erase(op.id);
  }
  return end;
}

void Network::Joins::add(const Joins& more) {
  *this = {more.comm,
           more.id,
           std::max(root, more.root),
           std::max(last, more.last),
           std::max(bytes, more.bytes),
           count + more.count,
           more.slot};
}

void Network::join(const Op& op, Moment now) {
  const bool is_scan = mpi::semantics_of(op.call.function).flow == Flow::prefix;
  const Joins own{op.comm,
                  op.id,
                  op.is_root ? now : Moment{},
                  now,
                  static_cast<double>(op.amount),
                  1,
                  is_scan ? op.peer : UINT32_MAX};
  if (!spread_of(op.comm).other_workers.empty()) untold_[{own.comm, own.id, own.slot}].add(own);
  add_joins(own);
}

void Network::add_joins(const Joins& joins) {
  Operation& operation = operations_[{joins.comm, joins.id}];
  const mpi::Communicator& comm = run_.definitions.communicators.all[joins.comm];
  operation.joins.add(joins);
  const uint32_t scanned = operation.scanned;
  if (joins.slot != UINT32_MAX) {
    std::vector<Moment>& by_slot = operation.by_slot;
    by_slot.resize(comm.members.size());
    by_slot[joins.slot] = joins.last;
    for (uint32_t& slot = operation.scanned;
         slot < by_slot.size() &&
         (by_slot[slot].is_known() || comm.members[slot] == mpi::unknown_process);
         ++slot)
      by_slot[slot] = std::max(slot > 0 ? by_slot[slot - 1] : Moment{0}, by_slot[slot]);
  }
  if (operation.joins.count == comm.traced_members || joins.root.is_known() ||
      operation.scanned > scanned)
    std::ranges::for_each(std::exchange(operation.waiters, {}), wake_);
  if (operation.joins.count == comm.traced_members &&
      operation.ended == spread_of(joins.comm).own_members)
    operations_.erase({joins.comm, joins.id});
}

Moment Network::end_operation(ActorId actor, const Op& op, Moment now) {
  Operation& operation = operations_[{op.comm, op.id}];
  const mpi::Communicator& comm = run_.definitions.communicators.all[op.comm];
  const mpi::Semantics& semantics = mpi::semantics_of(op.call.function);
  const Flow flow = semantics.flow;
  const Spread& spread = spread_of(op.comm);
  const Link& link = spread.is_inside ? machine_.inside : machine_.between;
  const bool has_all = operation.joins.count == comm.traced_members;
  Moment end = now;
  // Above the eager limit, one who only sends needs its receivers too.
  const bool only_sends = semantics.only_sends(op.is_root);
  const bool is_held = only_sends && op.mode == mpi::SendMode::synchronous &&
                       static_cast<double>(op.amount) > machine_.eager_limit;
  if (op.waits && only_sends && !is_held) {
    end = now + (comm.members.size() > 1 ? link.transfer_time(static_cast<double>(op.amount)) : 0);
  } else if (op.waits) {
    end = flow == Flow::from_root && !is_held ? operation.joins.root
          : has_all                           ? operation.joins.last
                                              : Moment{};
    if (flow == Flow::prefix)
      end = op.peer < operation.scanned ? operation.by_slot[op.peer] : Moment{};
    if (!end.is_known()) {
      operation.waiters.push_back(actor);
      return end;
    }
    end = end +
          machine_.collective_factor * collective_time(op.call, comm.members.size(), link.latency,
                                                       link.transfer_time(operation.joins.bytes));
  }
  if (++operation.ended == spread.own_members && has_all) operations_.erase({op.comm, op.id});
  return end;
}

}  // namespace weft::replay
