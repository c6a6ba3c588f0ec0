#include "emulator/timeline/wait_states.hpp"

#include <cmath>

namespace weft {
namespace {

using mpi::WaitKind;

// Whether a partner that began something at `start` then stayed out of MPI, for most of the time
// that this stay has waited for it to come back.
bool was_away(const Location& at, const Arrival& start, const Arrival& back) {
  const int64_t ready = std::max(at.stay.begin, start.time);
  return start.time >= 0 && back.time > ready &&
         std::llround(back.computed_for) >= (back.time - ready) / 2;
}

}  // namespace

// Of several that a stay waits for, the last counts.
void WaitStates::offer(const Location& at, CommId comm, WaitKind kind, const Arrival& partner) {
  Row& row = rows_[at.thread];
  const bool comes_second = kind == WaitKind::late_receiver || kind == WaitKind::late_member ||
                            kind == WaitKind::wait_for_progress;
  Wait& wait = row.waits[comes_second ? 1 : 0];
  if (partner.time <= std::max(at.stay.begin, wait.end) ||
      at.calls.back().visibility == mpi::Visibility::paused)
    return;
  wait = {kind, partner.thread, partner.time, row.world_meeting};
  const auto& [latest, by_comm] = meetings_[at.process];
  if (latest <= row.world_meeting) return;
  const auto meetings = by_comm.find(comm);
  if (meetings == by_comm.end()) return;
  for (const int64_t meeting : meetings->second) {
    if (meeting <= at.stay.begin) wait.synchronised_at = std::max(wait.synchronised_at, meeting);
  }
}

// Communicators that have long been idle are forgotten, as most of those have been freed.
void WaitStates::note_meeting(ProcessId process, CommId comm, int64_t time) {
  constexpr size_t max_communicators = 4096;
  auto& [latest, by_comm] = meetings_[process];
  latest = std::max(latest, time);
  if (Meetings& meetings = by_comm[comm]; time > meetings[0]) meetings = {time, meetings[0]};
  if (by_comm.size() < max_communicators) return;
  std::vector<int64_t> times;
  for (const auto& [id, meetings] : by_comm) times.push_back(meetings[0]);
  const auto median = times.begin() + max_communicators / 2;
  std::ranges::nth_element(times, median);
  absl::erase_if(by_comm, [&](const auto& entry) { return entry.second[0] <= *median; });
}

std::array<Wait, 2> WaitStates::end_stay(const Location& at) const {
  const auto& [first, second] = rows_[at.thread].waits;
  return {first, second.end > first.end ? second : Wait{}};
}

// Where MPI need not have waited, a call that goes on for long was held up by something else.
bool WaitStates::ends_soon_after(const Location& at, int64_t time, const Arrival& partner) const {
  return time - partner.time <
         partner.time - std::max(at.stay.begin, rows_[at.thread].waits[0].end);
}

void WaitStates::end(const Location& at, int64_t time, Transfer& transfer) {
  const Message& message = transfer.message;
  const Arrival back = std::exchange(transfer.back, {});
  if ((transfer.sends() ? transfer.start.time : message.send.time) > time) transfer.start = {};
  const mpi::Edge edge = transfer.edge();
  if (!edge || transfer.is_detached) return;
  offer(at, message.comm, edge.kind, transfer.start);
  // A receiver can often fetch the data by itself.
  if (!edge.needs_progress || back.time > time || !was_away(at, transfer.start, back) ||
      (!transfer.sends() && !ends_soon_after(at, time, back)))
    return;
  transfer.back = back;
  offer(at, message.comm, edge.kind, back);
}

void WaitStates::end(const Location& at, const Signal& signal) {
  offer(at, unknown_comm, mpi::edges_of({signal.flow}).needed.kind, signal.given);
}

// Many one-sided calls need no help from their target, which may well call MPI meanwhile. So only
// one that ends right after that has waited for it.
void WaitStates::end(const Location& at, int64_t time, const step::Held& held) {
  const int64_t waited = held.until.time - std::max(at.stay.begin, rows_[at.thread].waits[0].end);
  if (held.flow == mpi::Flow::progress &&
      (std::llround(held.until.computed_for) < waited / 2 || time - held.until.time > waited / 2))
    return;
  offer(at, unknown_comm, mpi::edges_of({held.flow}).needed.kind, held.until);
}

void WaitStates::end(const Location& at, int64_t time, Collective& part) {
  const mpi::Communicators& communicators = run_.definitions.communicators;
  Collective::Others& others = part.others;
  const Arrival back = std::exchange(others.back, {});
  const auto [needed, held] = part.edges(communicators);
  if (held.strength == mpi::Strength::unknown) return;
  const bool is_for_all = needed.whom == mpi::Whom::group;
  // One that ends before all have come, as an empty one may, has not waited for them.
  if (needed && (others.has_needed || !is_for_all))
    offer(at, part.comm, needed.kind, others.needed);
  if ((others.has_needed || !is_for_all) && ends_soon_after(at, time, others.last))
    offer(at, part.comm, held.kind, others.last);
  if (is_for_all && others.has_all && others.last.time >= 0) {
    note_meeting(at.process, part.comm, others.last.time);
    if (communicators.groups_of(part.comm).traced_members == run_.trace.processes.size())
      rows_[at.thread].world_meeting = std::max(rows_[at.thread].world_meeting, others.last.time);
  }
  if (!was_away(at, others.last, back) || !ends_soon_after(at, time, back)) return;
  others.back = back;
  offer(at, part.comm, held.kind, back);
}

}  // namespace weft
