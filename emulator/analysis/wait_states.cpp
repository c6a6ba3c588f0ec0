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
  Wait& wait = row.waits[kind == WaitKind::late_receiver || kind == WaitKind::late_member ? 1 : 0];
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
    if (wait.partner == Step::no_thread) continue;
    const std::pair<uint32_t, uint32_t> pair = std::minmax(thread, wait.partner);
    const auto found = pair_syncs_.find(pair);
    const int64_t last = found != pair_syncs_.end() ? found->second : 0;
    // A wait for all is kept by communicator, which saves ranks times ranks of these.
    if (wait.kind != WaitKind::wait_at_barrier && wait.kind != WaitKind::wait_at_nxn)
      pair_syncs_[pair] = wait.end;
    if (last <= row.arrival.time) wait.in_step_since = std::max(wait.in_step_since, last);
  }
  return row.waits;
}

// Whether a partner that began something at `start` then stayed out of MPI, for most of the time
// that the step's call has waited.
bool WaitStates::was_away(const Arrival& back, const Arrival& start, const Step& step) const {
  const int64_t ready = std::max(rows_[step.thread].arrival.time, start.time);
  return start.time >= 0 && back.time - back.computed_since >= (back.time - ready) / 2;
}

// Where MPI need not have waited, a call that goes on for long was held up by something else.
bool WaitStates::ends_soon_after(const Arrival& partner, const Step& step) const {
  const Row& row = rows_[step.thread];
  return step.time - partner.time < partner.time - std::max(row.arrival.time, row.waits[0].end);
}

void WaitStates::apply(const Step& step) {
  if (step.kind == Kind::join) return join(step);
  if (step.kind == Kind::joined) return joined(step);
  if (step.kind == Kind::sent) return send_ends(step);
  if (step.id == 0) return;
  Message& message = messages_[step.id];
  if (step.kind == Kind::send) {
    message.send = arrival_of(step);
    message.receive_entry = step.completion_entry;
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
    if (message.needs_progress && was_away(message.send_completion, message.send, step) &&
        ends_soon_after(message.send_completion, step))
      offer(step, WaitKind::late_sender, message.send_completion, step.comm);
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
    if (message.needs_progress && was_away(back, message.post, step))
      offer(step, WaitKind::late_receiver, back, message.comm);
    message.send_completion = arrival_of(step);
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
  if (step.completion_entry > std::max(step.time, operation.last_return.time))
    operation.last_return = {step.thread, step.completion_entry, -1};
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
  // Beyond those patterns, a tree or a rendezvous can hold any member up for another.
  Arrival& back = operation.last_return;
  if (back.thread != Step::no_thread && rows_[back.thread].arrival.time == back.time)
    back = rows_[back.thread].arrival;
  if (flow != Flow::neighbours) {
    if (flow != Flow::barrier && flow != Flow::all_to_all && ends_soon_after(operation.last, step))
      offer(step, WaitKind::late_member, operation.last, step.comm);
    if (back.computed_since >= 0 && was_away(back, operation.last, step) &&
        ends_soon_after(back, step))
      offer(step, WaitKind::late_member, back, step.comm);
  }
  if (++operation.ended == comm.traced_members) operations_.erase(found);
}

}  // namespace weft
