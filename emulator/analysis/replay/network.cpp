#include "emulator/analysis/replay/network.hpp"

namespace weft::replay {

using mpi::Flow;

Network::Network(const mpi::Run& run, const Machine& machine, std::function<void(ActorId)> wake)
    : run_(run), machine_(machine), wake_(std::move(wake)) {
  for (size_t thread = 0; thread < run.trace.threads.size(); ++thread)
    nodes_.push_back(machine.ranks_per_node > 0 ? run.trace.rank_of(thread) / machine.ranks_per_node
                                                : run.trace.loom_of(thread).host);
}

const Link& Network::link_of(mpi::CommId comm) {
  const auto [is_inside, is_new] = is_inside_.try_emplace(comm);
  if (is_new) {
    std::set<uint32_t> nodes;
    for (const uint32_t process : run_.definitions.communicators.all[comm].members) {
      if (process != mpi::unknown_process) nodes.insert(nodes_[run_.trace.threads_of(process)[0]]);
    }
    is_inside->second = nodes.size() <= 1;
  }
  return is_inside->second ? machine_.inside : machine_.between;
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
  Message& message = messages_[op.id];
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

void Network::join(const Op& op, Moment now) {
  Operation& operation = operations_[{op.comm, op.id}];
  const mpi::Communicator& comm = run_.definitions.communicators.all[op.comm];
  const bool is_scan = mpi::semantics_of(op.call.function).flow == Flow::prefix;
  operation.last = std::max(operation.last, now);
  operation.bytes = std::max(operation.bytes, static_cast<double>(op.amount));
  if (op.is_root) operation.root = now;
  if (is_scan) {
    operation.by_slot.resize(comm.members.size());
    operation.by_slot[op.peer] = now;
  }
  if (++operation.joined == comm.traced_members || op.is_root || is_scan)
    std::ranges::for_each(std::exchange(operation.waiters, {}), wake_);
}

Moment Network::end_operation(ActorId actor, const Op& op, Moment now) {
  Operation& operation = operations_[{op.comm, op.id}];
  const mpi::Communicator& comm = run_.definitions.communicators.all[op.comm];
  const Flow flow = mpi::semantics_of(op.call.function).flow;
  const Link& link = link_of(op.comm);
  Moment end = now;
  // Above the eager limit, one who only sends needs its receivers too.
  const bool only_sends =
      flow == Flow::from_root ? op.is_root : flow == Flow::to_root && !op.is_root;
  const bool is_held = only_sends && op.mode == mpi::SendMode::synchronous &&
                       static_cast<double>(op.amount) > machine_.eager_limit;
  if (op.waits && only_sends && !is_held) {
    end = now + (comm.members.size() > 1 ? link.transfer_time(static_cast<double>(op.amount)) : 0);
  } else if (op.waits) {
    end = flow == Flow::from_root && !is_held       ? operation.root
          : operation.joined == comm.traced_members ? operation.last
                                                    : Moment{};
    if (flow == Flow::prefix) {
      operation.by_slot.resize(comm.members.size());
      end = {0};
      for (uint32_t slot = 0; slot <= op.peer && end.is_known(); ++slot) {
        if (comm.members[slot] != mpi::unknown_process)
          end = operation.by_slot[slot].is_known() ? std::max(end, operation.by_slot[slot])
                                                   : Moment{};
      }
    }
    if (!end.is_known()) {
      operation.waiters.push_back(actor);
      return end;
    }
    end = end + machine_.collective_factor * collective_time(op.call, comm.members.size(),
                                                             link.latency,
                                                             link.transfer_time(operation.bytes));
  }
  if (++operation.ended == comm.traced_members && operation.joined == comm.traced_members)
    operations_.erase({op.comm, op.id});
  return end;
}

}  // namespace weft::replay
