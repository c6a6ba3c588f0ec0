#include "emulator/timeline/wait_states.hpp"

#include <cmath>

namespace weft {
namespace {

using Kind = Step::Kind;
using mpi::Flow;

// No MPI in use makes a smaller standard send wait for its receiver's attention.
constexpr int64_t least_rendezvous_bytes = 256;

}  // namespace

void WaitStates::enter(uint32_t thread, int64_t time) {
  rows_[thread].arrival = time;
  rows_[thread].waits = {};
}

// Of several that a call waits for, the last counts.
void WaitStates::offer(const Step& step, WaitKind kind, const Arrival& partner) {
  Row& row = rows_[step.thread];
  Wait& wait = row.waits[kind == WaitKind::late_receiver || kind == WaitKind::late_member ? 1 : 0];
  if (partner.time <= std::max(row.arrival, wait.end) || step.visibility == mpi::Visibility::paused)
    return;
  wait = {kind, partner.thread, partner.time, row.world_sync};
  const auto syncs = comm_syncs_.find(comm_of(step));
  if (syncs == comm_syncs_.end()) return;
  for (const int64_t sync : syncs->second) {
    if (sync <= row.arrival) wait.in_step_since = std::max(wait.in_step_since, sync);
  }
}

std::array<Wait, 2> WaitStates::leave(uint32_t thread) {
  Row& row = rows_[thread];
  if (row.waits[1].end <= row.waits[0].end) row.waits[1] = {};
  return row.waits;
}

// Whether a partner that began something at `start` then stayed out of MPI, for most of the time
// that the step's call has waited for it to come back.
bool WaitStates::was_away(const Arrival& start, const Step& step) const {
  const int64_t ready = std::max(rows_[step.thread].arrival, start.time);
  return start.time >= 0 && std::llround(step.back.computed_for) >= (step.back.time - ready) / 2;
}

// Where MPI need not have waited, a call that goes on for long was held up by something else.
bool WaitStates::ends_soon_after(const Arrival& partner, const Step& step) const {
  const Row& row = rows_[step.thread];
  return step.time - partner.time < partner.time - std::max(row.arrival, row.waits[0].end);
}

void WaitStates::apply(const Step& step) {
  if (step.kind == Kind::joined) return joined(step);
  const bool is_buffered = step.mode == mpi::SendMode::buffered;
  const bool needs_progress = !is_buffered && (step.mode == mpi::SendMode::synchronous ||
                                               step.bytes > least_rendezvous_bytes);
  if (step.kind != Kind::sent) {
    offer(step, WaitKind::late_sender, step.start);
    if (step.kind == Kind::received && needs_progress && was_away(step.start, step) &&
        ends_soon_after(step.back, step))
      offer(step, WaitKind::late_sender, step.back);
  } else if (!step.is_detached && !is_buffered) {
    offer(step, WaitKind::late_receiver, step.start);
    // A receive that was posted in time takes the message only once its rank is in MPI again.
    if (needs_progress && was_away(step.start, step))
      offer(step, WaitKind::late_receiver, step.back);
  }
}

void WaitStates::joined(const Step& step) {
  const Flow flow = mpi::semantics_of(step.function).flow;
  if (flow == Flow::neighbours) return;
  if (flow != Flow::barrier && flow != Flow::all_to_all) {
    offer(step,
          flow == Flow::from_root ? WaitKind::late_broadcast
          : flow == Flow::to_root ? WaitKind::early_reduce
                                  : WaitKind::early_scan,
          step.start);
    // Beyond those patterns, a tree or a rendezvous can hold any member up for another.
    if (ends_soon_after(step.last, step)) offer(step, WaitKind::late_member, step.last);
  } else if (step.has_all && step.last.time >= 0) {
    // One that ends before all have come, as an empty one may, has not waited for them.
    offer(step, flow == Flow::barrier ? WaitKind::wait_at_barrier : WaitKind::wait_at_nxn,
          step.last);
    if (auto& syncs = comm_syncs_[comm_of(step)]; step.last.time > syncs[0])
      syncs = {step.last.time, syncs[0]};
    if (run_.definitions.communicators.all[step.comm].traced_members == run_.trace.processes.size())
      rows_[step.thread].world_sync = step.last.time;
  }
  if (was_away(step.last, step) && ends_soon_after(step.back, step))
    offer(step, WaitKind::late_member, step.back);
}

}  // namespace weft
