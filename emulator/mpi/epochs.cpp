#include "emulator/mpi/epochs.hpp"

namespace weft::mpi {
namespace {

// All workers must get the same, which absl's seeded hash does not promise.
uint64_t mixed(uint64_t state, uint64_t more) {
  state = (state ^ more) * 0x9e3779b97f4a7c15;
  return state ^ state >> 31;
}

bool is_unlock(const Call& call) {
  return call.function == Function::MPI_Win_unlock_ ||
         call.function == Function::MPI_Win_unlock_all_;
}

}  // namespace

uint64_t id_of_operation(CommId comm, uint64_t number) { return mixed(mixed(1, comm), number); }

uint64_t signal_id(Flow flow, uint64_t of, uint64_t number, ProcessId from, ProcessId to) {
  return mixed(mixed(mixed(of, static_cast<uint64_t>(flow)), number), uint64_t{from} << 32 | to) |
         uint64_t{1} << 63;
}

void Epochs::begin(const Call& call, const Details& details, Listener& listener) {
  if (const auto lock = locks_.find(details.target_process);
      is_unlock(call) && lock != locks_.end() && details.target != null_peer)
    listener.begins_release(
        call, {window_, lock->first, lock->second.taken.entry, lock->second.is_exclusive, true});
  if (call.function == Function::MPI_Win_start_) targets_before_ = access_.open.size();
  if (call.function != Function::MPI_Win_complete_) return;
  for (const ProcessId target : access_.open)
    listener.gives_signal(
        call, {signal_id(Flow::complete, window_, access_.counts.at(target), own_, target),
               Flow::complete, target});
}

void Epochs::add_partner(const Call& call, ProcessId partner, bool is_needed, Listener& listener) {
  Side& side = is_needed ? access_ : exposure_;
  side.open.push_back(partner);
  const uint64_t number = ++side.counts[partner];
  if (!is_needed)
    listener.gives_signal(
        call, {signal_id(Flow::post, window_, number, own_, partner), Flow::post, partner});
}

// An MPI may wait for a post when the epoch starts, or put that off until it completes.
[[gnu::noinline]] void Epochs::end(const Call& call, const Details& details, Listener& listener) {
  using enum Function;
  const auto need = [&](Flow flow, Side& side, bool is_last_chance) {
    for (const ProcessId partner : side.open)
      listener.needs_signal(call, {signal_id(flow, window_, side.counts[partner], partner, own_),
                                   flow, partner, is_last_chance});
    if (!is_last_chance) return;
    side.open.clear();
    side.opened.reset();
  };
  note_fences(call, details);
  switch (call.function) {
    case MPI_Win_post_:
      exposure_.opened = call;
      break;
    case MPI_Win_free_:
      *this = Epochs(window_, own_);
      return;
    case MPI_Win_start_:
      access_.opened = call;
      return need(Flow::post, access_, false);
    case MPI_Win_complete_:
      for (const ProcessId target : access_.open)
        listener.accesses(call, {window_, target, -1, false, false});
      return need(Flow::post, access_, true);
    case MPI_Win_wait_:
    case MPI_Win_test_:
      return need(Flow::complete, exposure_, true);
    case MPI_Win_lock_:
    case MPI_Win_lock_all_:
      if (details.target != null_peer)
        locks_[details.target_process] = {call, details.is_exclusive};
      break;
    default:
      if (details.target_process != no_process && !access_.open.empty()) {
        const ProcessId target = details.target_process;
        listener.needs_signal(
            call, {signal_id(Flow::post, window_, access_.counts[target], target, own_), Flow::post,
                   target, false});
      }
  }
  if (!locks_.empty() && details.target != null_peer)
    end_locked(call, details.target_process, listener);
}

// Likewise it may take a lock in any call of the epoch.
void Epochs::end_locked(const Call& call, ProcessId target, Listener& listener) {
  using enum Function;
  const bool releases = is_unlock(call);
  const auto tell = [&](ProcessId other, bool is_release) {
    auto lock = locks_.find(other);
    if (lock == locks_.end()) lock = locks_.find(no_process);
    if (lock != locks_.end())
      listener.accesses(call, {window_, other, lock->second.taken.entry, lock->second.is_exclusive,
                               is_release, lock->second.is_granted});
  };
  if (target != no_process) {
    unflushed_.insert(target);
  } else if (call.function != MPI_Win_sync_) {
    for (const ProcessId other : unflushed_) tell(other, false);
    if (call.function != MPI_Win_flush_local_all_) unflushed_.clear();
  }
  if (target != no_process || releases || call.function == MPI_Win_lock_all_)
    tell(target, releases);
  if (const auto lock = locks_.find(target);
      lock != locks_.end() && call.function == MPI_Win_flush_)
    lock->second.is_granted = true;
  if (!releases) return;
  locks_.erase(target);
  unflushed_.erase(target);
}

void Epochs::note_fences(const Call& call, const Details& details) {
  if (call.function == Function::MPI_Win_fence_) {
    is_fenced_ = !details.is_last_fence;
    unfenced_access_.reset();
  }
  const ProcessId target = details.target_process;
  if (semantics_of(call.function).accesses_window && is_fenced_ && target != no_process &&
      !is_locked(target) && !is_started(target) && !unfenced_access_)
    unfenced_access_ = call;
}

[[gnu::noinline]] void Epochs::take_back(const Call& call) {
  if (call.function != Function::MPI_Win_start_) return;
  for (; access_.open.size() > targets_before_; access_.open.pop_back())
    --access_.counts[access_.open.back()];
}

void Epochs::judge(const Call& call, const Details& details, Arguments& arguments) const {
  using enum Function;
  const ProcessId target = details.target_process;
  if (details.target != no_peer && target == no_process) return;
  const auto require = [&](bool holds, Misuse misuse) {
    if (!holds) arguments.misuse = misuse;
  };
  switch (call.function) {
    case MPI_Win_unlock_:
    case MPI_Win_unlock_all_:
      return require(locks_.contains(target), Misuse::no_lock);
    case MPI_Win_flush_:
    case MPI_Win_flush_local_:
      return require(is_locked(target), Misuse::no_lock);
    case MPI_Win_flush_all_:
    case MPI_Win_flush_local_all_:
      return require(!locks_.empty(), Misuse::no_lock);
    case MPI_Win_complete_:
      return require(access_.opened.has_value(), Misuse::no_start);
    case MPI_Win_wait_:
      return require(exposure_.opened.has_value(), Misuse::no_post);
    case MPI_Win_free_:
      arguments.unfinished = unfinished();
      return require(!arguments.unfinished, Misuse::left_open);
    default:
      return require(!semantics_of(call.function).accesses_window || target == no_process ||
                         is_fenced_ || is_locked(target) || is_started(target),
                     Misuse::no_epoch);
  }
}

std::optional<Call> Epochs::unfinished() const {
  std::optional<Call> first = unfenced_access_ ? unfenced_access_
                              : access_.opened ? access_.opened
                                               : exposure_.opened;
  for (const auto& [target, lock] : locks_) {
    if (!first || lock.taken.entry < first->entry) first = lock.taken;
  }
  return first;
}

uint64_t Epochs::Side::count_with(ProcessId partner) const {
  const auto found = counts.find(partner);
  return found != counts.end() ? found->second : 0;
}

bool Epochs::lacks_post_of(const Epochs& target) const {
  return access_.count_with(target.own_) > target.exposure_.count_with(own_);
}

bool Epochs::lacks_completion_of(const Epochs& origin) const {
  return exposure_.count_with(origin.own_) + (origin.access_.has(own_) ? 1 : 0) >
         origin.access_.count_with(own_);
}

}  // namespace weft::mpi
