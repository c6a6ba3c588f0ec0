#include "emulator/analysis/wait_states.hpp"

namespace weft {
namespace {

using Kind = Step::Kind;
using mpi::Flow;

// No MPI in use makes a smaller standard send wait for its receiver's attention.
constexpr int64_t least_rendezvous_bytes = 256;

}  // namespace

void WaitStates::enter(uint32_t thread, int64_t time, int64_t computed_since) {
  rows_[thread].arrival = {thread, time, computed_since};
  rows_[thread].waits = {};
}

// A call in a pause has no exact time, so nothing is known to wait for it.
WaitStates::Arrival WaitStates::arrival_of(const Step& step) const {
  return step.visibility == mpi::Visibility::paused ? Arrival{} : rows_[step.thread].arrival;
}

// Of several that a call waits for, the last counts.
void WaitStates::offer(const Step& step, WaitKind kind, const Arrival& partner, mpi::CommId comm) {
  Row& row = rows_[step.thread];
  Wait& wait = row.waits[kind == WaitKind::late_sender ? 0 : 1];
  if (partner.time <= std::max(row.arrival.time, wait.end) ||
      step.visibility == mpi::Visibility::paused)
    return;
  const auto [last, earlier] = comm_syncs_[comm];
  const int64_t comm_sync = last <= row.arrival.time      ? last
                            : earlier <= row.arrival.time ? earlier
                                                          : 0;
  wait = {kind, partner.thread, partner.time, std::max(row.world_sync, comm_sync)};
}

std::array<Wait, 2> WaitStates::leave(uint32_t thread) {
  Row& row = rows_[thread];
  if (row.waits[1].end <= row.waits[0].end) row.waits[1] = {};
  for (Wait& wait : row.waits) {
    if (wait.partner == Step::no_thread || wait.kind == WaitKind::wait_at_barrier ||
        wait.kind == WaitKind::wait_at_nxn)
      continue;
    const int64_t last = std::exchange(pair_syncs_[std::minmax(thread, wait.partner)], wait.end);
    if (last <= row.arrival.time) wait.in_step_since = std::max(wait.in_step_since, last);
  }
  return row.waits;
}

void WaitStates::apply(const Step& step) {
  if (step.kind == Kind::join) return join(step);
  if (step.kind == Kind::joined) return joined(step);
  if (step.kind == Kind::sent) return send_ends(step);
  if (step.id == 0) return;
  Message& message = messages_[step.id];
  if (step.kind == Kind::send) {
    message.send = arrival_of(step);
    message.receive_entry = step.receive_entry;
    message.receiver = step.peer;
    message.comm = step.comm;
    message.is_buffered = step.mode == mpi::SendMode::buffered;
    message.needs_progress =
        step.mode == mpi::SendMode::synchronous || step.bytes > least_rendezvous_bytes;
  } else if (step.kind == Kind::post) {
    message.post = arrival_of(step);
  } else {
    offer(step, WaitKind::late_sender, message.send, step.comm);
    if (step.kind == Kind::probed) return;
    message.completion = arrival_of(step);
    if (++message.ends == 2) messages_.erase(step.id);
  }
}

void WaitStates::send_ends(const Step& step) {
  const auto found = messages_.find(step.id);
  if (found == messages_.end()) return;
  Message& message = found->second;
  if (!step.is_detached && !message.is_buffered) {
    offer(step, WaitKind::late_receiver, message.post, message.comm);
    // A receive that was posted in time takes the message only once its rank is in MPI again.
    const Arrival& now = rows_[message.receiver].arrival;
    const Arrival& back = now.time == message.receive_entry ? now : message.completion;
    const int64_t ready = std::max(rows_[step.thread].arrival.time, message.post.time);
    const bool was_away = back.time - back.computed_since >= (back.time - ready) / 2;
    if (message.needs_progress && message.post.time >= 0 && was_away)
      offer(step, WaitKind::late_receiver, back, message.comm);
  }
  if (++message.ends == 2) messages_.erase(found);
}

void WaitStates::join(const Step& step) {
  Operation& operation = operations_[{step.comm, step.id}];
  const Arrival arrival = arrival_of(step);
  ++operation.joined;
  if (arrival.time > operation.last.time) {
    operation.last = arrival;
    operation.last_slot = step.peer;
  }
  if (step.is_root) {
    operation.root = arrival;
  } else if (step.tag != mpi::null_peer && arrival.time > operation.last_other.time) {
    operation.last_other = arrival;
  }
}

void WaitStates::joined(const Step& step) {
  const auto found = operations_.find({step.comm, step.id});
  if (found == operations_.end()) return;
  Operation& operation = found->second;
  const mpi::Communicator& comm = run_.definitions.communicators.all[step.comm];
  const Flow flow = mpi::semantics_of(step.function).flow;
  if (flow == Flow::barrier || flow == Flow::all_to_all) {
    // One that ends before all have come, as an empty one may, has not waited for them.
    if (operation.joined == comm.traced_members && operation.last.time >= 0) {
      offer(step, flow == Flow::barrier ? WaitKind::wait_at_barrier : WaitKind::wait_at_nxn,
            operation.last, step.comm);
      if (auto& syncs = comm_syncs_[step.comm]; operation.last.time > syncs[0])
        syncs = {operation.last.time, syncs[0]};
      if (comm.traced_members == run_.trace.processes.size())
        rows_[step.thread].world_sync = operation.last.time;
    }
  } else if (flow == Flow::from_root && !step.is_root && step.tag != mpi::null_peer) {
    offer(step, WaitKind::late_broadcast, operation.root, step.comm);
  } else if (flow == Flow::to_root && step.is_root) {
    offer(step, WaitKind::early_reduce, operation.last_other, step.comm);
  } else if (flow == Flow::prefix && operation.last_slot < step.peer) {
    offer(step, WaitKind::early_scan, operation.last, step.comm);
  }
  if (++operation.ended == comm.traced_members) operations_.erase(found);
}

}  // namespace weft
