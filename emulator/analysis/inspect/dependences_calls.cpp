// The dependences' part that applies each function's rule; see mpi::Waiting.
#include "emulator/analysis/inspect/dependences.hpp"

namespace weft {
namespace {

using Needs = std::vector<Dependences::Need>;

Needs if_any(Dependences::Need need) {
  return need.processes != nullptr ? Needs{std::move(need)} : Needs{};
}

}  // namespace

Needs Dependences::needs_of(ThreadId thread) const {
  using enum mpi::Waiting;
  if (instant_.is_polling(thread)) return needs_of_polls(thread);
  const auto& call = instant_.pending.calls[thread];
  if (!call) return {};
  switch (mpi::semantics_of(call->call.function).waiting) {
    case parts:
    case split_collective:
    case unseen:
      return needs_of_parts(*call);
    case members:
      return if_any({instant_.rendezvous.absent_from(*call)});
    case freeing:
      // No MPI in use waits in MPI_Comm_free, though the standard lets it.
      return if_any({instant_.rendezvous.absent_from(*call), false,
                     call->call.function == mpi::Function::MPI_Comm_disconnect_});
    case leaders:
      return needs_of_leaders(*call);
    case epoch:
      return needs_of_epoch(*call);
    case buffer:
      return needs_of_buffer(trace_.owner_of(thread));
    case finalize: {
      const auto others = before_finalize_.find(trace_.process_of(thread).job);
      return if_any({others != before_finalize_.end() ? others->second : nullptr});
    }
    default:
      return {};
  }
}

bool Dependences::needs_any(ThreadId thread) const {
  const auto& call = instant_.pending.calls[thread];
  return instant_.is_polling(thread) ||
         (call && mpi::semantics_of(call->call.function).waits_for_any);
}

Needs Dependences::needs_of_parts(const mpi::PendingCall& call) const {
  const bool waits_for_any = mpi::semantics_of(call.call.function).waits_for_any;
  if (waits_for_any && call.awaits_unknown) return {};
  Needs needs;
  for (const mpi::PendingPart& part : call.parts) {
    Need need = need_of(call.call.thread, part);
    if (need.processes == nullptr && waits_for_any) return {};
    if (need.processes != nullptr) needs.push_back(std::move(need));
  }
  if (needs.size() > 1 && !waits_for_any) {
    // Where a real need is among them, the inferred ones are most likely over.
    if (std::ranges::count(needs, false, &Need::is_inferred) > 0)
      std::erase_if(needs, std::mem_fn(&Need::is_inferred));
    for (Need& need : needs) need.is_certain = need.is_certain && !need.is_inferred;
  }
  return needs;
}

Needs Dependences::needs_of_leaders(const mpi::PendingCall& call) const {
  Needs needs = needs_of_parts(call);
  if (Group remote = instant_.rendezvous.absent_from(call)) needs.push_back({std::move(remote)});
  const auto& leaders = call.arguments.leaders;
  if (!needs.empty() || !leaders || leaders->leader == call.details.slot) return needs;
  const ProcessId leader = communicators_.process_in(call.details.comm, leaders->leader);
  for (const ThreadId thread :
       leader != no_process ? trace_.threads_of(leader) : Range<ThreadId>{}) {
    const auto& leading = instant_.pending.calls[thread];
    if (leading && leading->details.comm == call.details.comm &&
        leading->details.operation == call.details.operation)
      return {{group_of({leader})}};
  }
  return {};
}

Needs Dependences::needs_of_buffer(ProcessId process) const {
  std::set<ProcessId> receivers;
  int64_t largest = 0;
  for (const mpi::PendingHalf& half : instant_.pending.halves) {
    if (!half.is_send || half.half.mode != mpi::SendMode::buffered ||
        instant_.is_met(half.serial) || trace_.owner_of(half.half.posted.thread) != process)
      continue;
    receivers.insert(communicators_.process_in(half.envelope.comm, half.envelope.destination));
    largest = std::max(largest, half.half.bytes);
  }
  receivers.erase(no_process);
  const mpi::Edge edge = mpi::edges_of({mpi::Flow::out, largest}, instant_.eager_limit).needed;
  return if_any({group_of({receivers.begin(), receivers.end()}), false,
                 edge.strength >= mpi::Strength::likely});
}

std::vector<ProcessId> Dependences::lacking_completions(const Window& window, ProcessId process) {
  std::vector<ProcessId> origins;
  const mpi::Epochs& own = *window.at(process);
  for (const ProcessId origin : own.origins()) {
    if (!window.contains(origin) || own.lacks_completion_of(*window.at(origin)))
      origins.push_back(origin);
  }
  return origins;
}

// MPI may grant a lock in any call of its epoch. So of two that conflict, the one whose process has
// gone on to other things counts as granted.
std::vector<ProcessId> Dependences::rival_lockers(const Window& window,
                                                  const mpi::PendingCall& call) const {
  const ProcessId process = trace_.owner_of(call.call.thread), target = call.details.target_process;
  const auto& own = window.at(process)->locks();
  const bool takes = call.call.function == mpi::Function::MPI_Win_lock_ ||
                     call.call.function == mpi::Function::MPI_Win_lock_all_;
  const auto held = own.contains(target) ? own.find(target) : own.find(no_process);
  if (!takes && (held == own.end() || held->second.is_granted)) return {};
  const bool is_exclusive = takes ? call.details.is_exclusive : held->second.is_exclusive;
  std::vector<ProcessId> rivals;
  const auto lockers = lockers_.find(call.details.window);
  if (lockers == lockers_.end()) return rivals;
  const auto add = [&](const std::vector<Locker>& of_target) {
    for (const Locker& other : of_target) {
      if (other.process != process && (is_exclusive || other.is_exclusive))
        rivals.push_back(other.process);
    }
  };
  for (const auto& [locked, of_target] : lockers->second) {
    if (target == no_process || locked == target || locked == no_process) add(of_target);
  }
  std::ranges::sort(rivals);
  rivals.erase(std::unique(rivals.begin(), rivals.end()), rivals.end());
  return rivals;
}

void Dependences::list_lockers() {
  for (const auto& [number, window] : instant_.pending.windows) {
    for (const auto& [process, epochs] : window) {
      for (const auto& [target, lock] : epochs->locks()) {
        const auto is_at_it = [&, number = number, target = target](ThreadId thread) {
          const auto& call = instant_.pending.calls[thread];
          return call && call->details.window == number &&
                 (call->details.target_process == target || call->details.target == mpi::no_peer ||
                  target == no_process) &&
                 mpi::semantics_of(call->call.function).waiting == mpi::Waiting::epoch;
        };
        if (lock.is_granted || std::ranges::none_of(trace_.threads_of(process), is_at_it))
          lockers_[number][target].push_back({process, lock.is_exclusive});
      }
    }
  }
}

Needs Dependences::needs_of_epoch(const mpi::PendingCall& call) const {
  const ProcessId process = trace_.owner_of(call.call.thread), target = call.details.target_process;
  const auto found = instant_.pending.windows.find(call.details.window);
  if (found == instant_.pending.windows.end() || !found->second.contains(process) ||
      (target == no_process && call.details.target != mpi::no_peer))
    return {};
  const Window& window = found->second;
  if (call.call.function == mpi::Function::MPI_Win_wait_)
    return if_any({group_of(lacking_completions(window, process))});

  std::vector<ProcessId> awaited = rival_lockers(window, call);
  const mpi::Epochs& own = *window.at(process);
  for (const ProcessId other : own.targets()) {
    if ((target == no_process || other == target) &&
        (!window.contains(other) || own.lacks_post_of(*window.at(other))))
      awaited.push_back(other);
  }
  if (!awaited.empty()) return {{group_of(std::move(awaited))}};
  // Some MPIs serve a window only while its owner is in a call.
  const bool is_target_away =
      target != no_process && target != process &&
      std::ranges::none_of(trace_.threads_of(target), [&](ThreadId thread) {
        return instant_.pending.calls[thread] || instant_.is_polling(thread);
      });
  return is_target_away ? Needs{{group_of({target}), false, false, true}} : Needs{};
}

// A poll in vain does not record what it was for, so any of its process's requests would do. One
// whose partner has come would have ended the loop, once it has had the time.
Needs Dependences::needs_of_polls(ThreadId thread) const {
  constexpr int64_t long_enough = 100'000'000, quick_bytes = 1 << 20;
  const Instant::ThreadNow& now = instant_.threads[thread];
  const ProcessId process = trace_.owner_of(thread);
  if (!instant_.is_last || now.polling_since < 0 ||
      now.last_call.exit - now.polling_since < long_enough)
    return {};
  const bool is_quiet = now.last_call.exit - instant_.last_progress >= long_enough;
  // Work of a few nanoseconds between polls looks like none, so the loop's past counts too.
  bool is_certain = !now.works_between_polls && !now.polls_given_up.contains(now.last_call.site);
  if (!is_certain && !is_quiet) return {};
  Needs needs;
  if (now.polls_requests) {
    if (std::ranges::count(instant_.pending.open_requests[process], false,
                           &mpi::OpenRequests::is_followed) > 0)
      return {};
    for (const mpi::PendingPart& part : instant_.pending.requests[process]) {
      const Need need = need_of(thread, part);
      if (need.processes == nullptr && !is_quiet) return {};
      if (need.processes != nullptr) needs.push_back(need);
      const bool may_be_slow =
          part.kind == mpi::PendingPart::Kind::collective ||
          part.count * instant_.model.datatypes()[part.datatype].size > quick_bytes;
      is_certain = is_certain && (need.processes != nullptr || !may_be_slow);
    }
    if (needs.empty()) return {};
    // A small send that is still open has most likely been buffered.
    if (is_quiet && std::ranges::count(needs, false, &Need::is_inferred) > 0)
      std::erase_if(needs, [](const Need& need) { return need.is_inferred && !need.is_certain; });
  }
  if (now.polls_windows) {
    for (const auto& [number, window] : instant_.pending.windows) {
      if (Group origins =
              window.contains(process) ? group_of(lacking_completions(window, process)) : nullptr)
        needs.push_back({std::move(origins)});
    }
  }
  // A loop of probes may well be on the lookout for something else too.
  if (now.polls_messages) {
    if (!is_quiet || all_ranks_ == nullptr) return {};
    needs.push_back({all_ranks_, true, false});
  }
  for (Need& need : needs) need.is_certain = need.is_certain && is_certain;
  return needs;
}

}  // namespace weft
