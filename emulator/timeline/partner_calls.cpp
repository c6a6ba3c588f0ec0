#include "emulator/timeline/partner_calls.hpp"

namespace weft {
namespace {

constexpr int64_t shortest_wait = 2000;  // Shorter calls are not worth a question.
constexpr uint32_t any_exclusive = no_process - 1;

}  // namespace

void PartnerCalls::give(const mpi::Call& call, const mpi::Signal& signal) {
  has_news_ = true;
  given_.post(share_.worker_of(signal.partner), {signal.id, call.entry, Arrival::of(call)});
}

void PartnerCalls::need(const mpi::Call& call, const mpi::Signal& signal) {
  const bool names_group = call.function == mpi::Function::MPI_Win_start_;
  if (!signal.is_last_chance && !names_group && call.exit - call.entry < shortest_wait) return;
  has_news_ = true;
  needed_.push_back({signal, call.thread, call.exit, reserve_(call)});
}

void PartnerCalls::begin_release(const mpi::Call& call, const mpi::Access& access) {
  if (call.arrival < 0) return;
  has_news_ = true;
  lock_uses_.post(access.window % share_.worker_count, {access, call.thread, call.entry, never});
}

void PartnerCalls::access(const mpi::Call& call, const mpi::Access& access) {
  if (call.arrival < 0 || call.exit == never) return;
  const bool may_have_waited = call.exit - call.entry >= shortest_wait;
  Use use{access, call.thread, call.entry, call.exit};
  has_news_ = true;
  const bool asks_for_holder = may_have_waited && !access.is_granted;
  if (access.locked_at >= 0 && (asks_for_holder || access.releases)) {
    if (asks_for_holder) use.token = reserve_(call);
    lock_uses_.post(access.window % share_.worker_count, use);
  }
  if (!may_have_waited || access.target == no_process ||
      access.target == trace_.owner_of(call.thread))
    return;
  use.token = reserve_(call);
  progress_uses_.post(share_.worker_of(access.target), use);
}

void PartnerCalls::settle(const std::function<const Stays&(ThreadId)>& stays_of, const Fill& fill,
                          Workers& workers) {
  if (!workers.any(std::exchange(has_news_, false))) return;
  settle_signals(fill, workers);
  settle_locks(fill, workers);
  for (const Use& use : progress_uses_.deliver(workers)) {
    const Stays& target = stays_of(trace_.threads_of(use.access.target).first);
    fill(use.thread, use.token,
         step::Held{mpi::Flow::progress, target.return_for(use.entry, use.exit)});
  }
}

void PartnerCalls::settle_signals(const Fill& fill, Workers& workers) {
  for (const Given& given : given_.deliver(workers)) {
    if (const auto [known, is_new] = signals_.try_emplace(given.id, given); !is_new)
      signals_.erase(known);
  }
  for (const auto& [signal, thread, exit, token] : std::exchange(needed_, {})) {
    const auto known = signals_.find(signal.id);
    const bool has_come = known != signals_.end() && known->second && known->second->entry <= exit;
    fill(thread, token, step::Needs{{signal, has_come ? known->second->arrival : Arrival{}}});
    if (!signal.is_last_chance) continue;
    if (known != signals_.end()) {
      signals_.erase(known);
    } else {
      signals_[signal.id] = std::nullopt;
    }
  }
}

// A waiter goes on soon after the release, so those of one earlier round are enough.
void PartnerCalls::settle_locks(const Fill& fill, Workers& workers) {
  const std::span<const Use> uses = lock_uses_.deliver(workers);
  const auto index = [&](const Use& release) {
    releases_[{release.access.window, release.access.target}].push_back(release);
    if (release.access.is_exclusive)
      releases_[{release.access.window, any_exclusive}].push_back(release);
  };
  std::ranges::for_each(std::exchange(recent_releases_, {}), index);
  for (const Use& use : uses) {
    if (use.exit == never) {
      open_releases_.insert_or_assign(use.thread, use);
    } else if (use.access.releases) {
      open_releases_.erase(use.thread);
      recent_releases_.push_back(use);
    }
  }
  std::ranges::for_each(recent_releases_, index);
  for (const auto& [thread, release] : open_releases_) index(release);
  for (auto& [lock, releases] : releases_)
    std::ranges::sort(releases, {}, [](const Use& use) { return std::pair(use.exit, use.thread); });
  for (const Use& use : uses) {
    if (use.token != mpi::no_token)
      fill(use.thread, use.token, step::Held{mpi::Flow::lock, holder_before(use)});
  }
  releases_.clear();
}

// The last release of a conflicting lock during the call. The holder may return from its unlock a
// little after the waiter has gone on.
Arrival PartnerCalls::holder_before(const Use& use) const {
  const mpi::Access& access = use.access;
  Arrival last;
  const auto look_in = [&](uint32_t target) {
    const auto found = releases_.find({access.window, target});
    if (found == releases_.end()) return;
    const std::vector<Use>& releases = found->second;
    auto release = std::ranges::upper_bound(releases, use.entry, {}, &Use::exit);
    for (int late = 0; release != releases.end() && late < 2; ++release) {
      const bool has_returned = release->exit <= use.exit;
      late += has_returned ? 0 : 1;
      const bool is_just_before =
          release->entry <= use.exit && use.exit - release->entry < release->entry - use.entry;
      const int64_t time = has_returned ? release->exit : release->entry;
      if (trace_.owner_of(release->thread) != trace_.owner_of(use.thread) &&
          (access.is_exclusive || release->access.is_exclusive) &&
          (has_returned || is_just_before) && time > last.time)
        last = {time, release->thread};
    }
  };
  look_in(access.target != no_process ? uint32_t{access.target} : any_exclusive);
  if (access.is_exclusive) look_in(no_process);
  return last;
}

}  // namespace weft
