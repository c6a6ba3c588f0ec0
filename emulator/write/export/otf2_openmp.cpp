#include "emulator/write/export/otf2_openmp.hpp"

namespace weft {

void Otf2Openmp::stretch_ends(At at, int64_t time, Point to) {
  threads_[at.thread].construct = to;
  threads_[at.thread].came_at = time;
  if (to.function == function_of(Construct::barrier)) enter_barrier(at.thread, time, to);
}

void Otf2Openmp::task_event(At at, int64_t time, const task::Event& event) {
  if (const auto* sync = std::get_if<task::Sync>(&event)) {
    // A thread that is in the runtime already has ended its part of the region.
    if (*sync == task::Sync::team_barrier && at.is_in_runtime)
      enter_barrier(at.thread, threads_[at.thread].came_at,
                    {function_of(Construct::end_parallel), threads_[at.thread].construct.site});
    if (*sync == task::Sync::barrier_ends) leave_barrier(at.thread, time);
  }
  const auto* named = std::get_if<task::Lock>(&event);
  if (named == nullptr || !named->is_openmps) return;
  Lock& lock =
      locks_.try_emplace({at.process, named->name}, Lock{static_cast<uint32_t>(locks_.size())})
          .first->second;
  if (named->is_taken) {
    acquire(at, time, lock);
  } else if (lock.holder == at.thread) {
    release(time, lock);
  }
}

void Otf2Openmp::opens_gate(At at, int64_t time, Gate gate) {
  if (gate.kind != Gate::Kind::fork) return;
  Fork& fork = open_forks_[gate.id];
  fork = {static_cast<uint32_t>(team_of_fork_.size()),
          {function_of(Construct::parallel), threads_[at.thread].construct.site}};
  team_of_fork_.push_back(0);
  rows_.add(at.thread, {time, Otf2Event::Kind::fork, fork.number});
  join(at.thread, time, fork);
}

// The runtime tells a worker of a region's end only at the next fork, so all leave together here.
void Otf2Openmp::passes_gate(At at, int64_t time, Gate gate) {
  if (gate.kind == Gate::Kind::fork) join(at.thread, time, open_forks_.at(gate.id));
  if (gate.kind != Gate::Kind::removal) return;
  const Fork fork = std::move(open_forks_.extract(gate.id).mapped());
  for (const ThreadId thread : fork.team) {
    leave_barrier(thread, time);
    threads_[thread].is_at_barrier.pop_back();
    rows_.leave_construct(thread, time);
  }
  number_team(fork);
}

void Otf2Openmp::finish(Workers& /*workers*/) {
  for (const auto& [gate, fork] : open_forks_) number_team(fork);
}

void Otf2Openmp::join(ThreadId thread, int64_t time, Fork& fork) {
  std::vector<Otf2Event> after{{time, Otf2Event::Kind::team_end, fork.number}};
  if (fork.team.empty()) after.push_back({time, Otf2Event::Kind::join});
  rows_.add(thread, {time, Otf2Event::Kind::team_begin, fork.number});
  rows_.enter(thread, time, {fork.region}, Otf2Event::no_context, std::move(after));
  fork.team.push_back(thread);
  threads_[thread].is_at_barrier.push_back(false);
}

void Otf2Openmp::enter_barrier(ThreadId thread, int64_t time, Point barrier) {
  std::vector<bool>& is_at_barrier = threads_[thread].is_at_barrier;
  if (is_at_barrier.empty() || is_at_barrier.back()) return;
  is_at_barrier.back() = true;
  rows_.enter(thread, time, {barrier});
}

void Otf2Openmp::leave_barrier(ThreadId thread, int64_t time) {
  std::vector<bool>& is_at_barrier = threads_[thread].is_at_barrier;
  if (is_at_barrier.empty() || !is_at_barrier.back()) return;
  is_at_barrier.back() = false;
  rows_.leave_construct(thread, time);
}

void Otf2Openmp::number_team(const Fork& fork) {
  Team team = fork.team;
  std::sort(team.begin() + 1, team.end());
  const auto [number, is_new] = team_numbers_.try_emplace(team, teams_.size());
  if (is_new) teams_.push_back(std::move(team));
  team_of_fork_.set(fork.number, number->second);
}

// The runtime may tell of a release only after the next thread has taken the lock.
void Otf2Openmp::acquire(At at, int64_t time, Lock& lock) {
  if (lock.holder != no_thread) release(time, lock);
  const Thread& own = threads_[at.thread];
  const bool is_section =
      at.is_in_runtime && own.construct.function == function_of(Construct::critical);
  const SiteId site = at.is_in_runtime ? own.construct.site : no_site;
  lock.holder = at.thread;
  lock.release = {function_of(is_section ? Construct::end_critical : Construct::unlock), site};
  rows_.enter(at.thread, at.is_in_runtime ? own.came_at : time,
              {{function_of(is_section ? Construct::critical : Construct::lock), site}});
  rows_.add(at.thread, {time, Otf2Event::Kind::acquire_lock, lock.number, ++lock.acquisitions});
  rows_.leave_construct(at.thread, time);
}

void Otf2Openmp::release(int64_t time, Lock& lock) {
  const ThreadId holder = std::exchange(lock.holder, no_thread);
  rows_.enter(holder, time, {lock.release});
  rows_.add(holder, {time, Otf2Event::Kind::release_lock, lock.number, lock.acquisitions});
  rows_.leave_construct(holder, time);
}

}  // namespace weft
