#include "emulator/timeline/teams.hpp"

namespace weft {
namespace {

mpi::WaitKind kind_of(mpi::Flow flow) { return mpi::edges_of({flow}).needed.kind; }

}  // namespace

// A construct without a site of its own goes by its parallel region.
Point Teams::point_of(Row& row, Construct construct) {
  const SiteId own = std::exchange(row.site, {}).site;
  return {function_of(construct),
          own != no_site || row.memberships.empty() ? own : row.memberships.back().team->site};
}

void Teams::open(ThreadId thread, int64_t time, Gate gate) const {
  for (Listener* listener : listeners_) listener->opens_gate(locations_[thread], time, gate);
}

void Teams::pass(ThreadId thread, int64_t time, Gate gate) const {
  for (Listener* listener : listeners_) listener->passes_gate(locations_[thread], time, gate);
}

void Teams::apply(Location& at, int64_t time, const task::Event& event) {
  if (const auto* sync = std::get_if<task::Sync>(&event)) return apply_sync(at, time, *sync);
  if (const auto* lock = std::get_if<task::Lock>(&event)) return apply_lock(at, time, *lock);
  if (std::holds_alternative<task::Created>(event) || std::holds_alternative<task::Stops>(event) ||
      std::holds_alternative<task::Fulfilled>(event))
    processes_[at.process].last_task = {at.thread, time};
}

void Teams::apply_sync(Location& at, int64_t time, task::Sync sync) {
  using enum task::Sync;
  Row& row = rows_[at.thread];
  if (sync == task::Sync::fork) return begin_team(at, time);
  if (sync == team_member) return join_team(at, time);
  if (sync == fork_ends) return end_team(at, time);
  if (row.memberships.empty() || (sync != team_barrier && sync != barrier_ends)) return;
  Member& member = row.memberships.back();
  if (sync == team_barrier) {
    member.is_at_barrier = row.may_run_tasks = true;
    // At the end of a region, it has arrived when its own code ended.
    const int64_t arrival = at.is_in_runtime ? row.stay.begin : time;
    if (arrival >= member.team->last_arrival.time) member.team->last_arrival = {at.thread, arrival};
    if (!at.is_in_runtime) row.announced = point_of(row, Construct::barrier);
    return;
  }
  if (!member.gate) complete_barrier(at, time, *member.team);
  if (member.gate) pass(at.thread, time, {*member.gate});
  member = {std::move(member.team)};
  row.may_run_tasks = false;
}

void Teams::begin_team(Location& at, int64_t time) {
  Row& row = rows_[at.thread];
  const auto [site, number] = std::exchange(row.site, {});
  const auto team = std::make_shared<Team>(Team{number, ++gates_, site, {at.thread, time}, time});
  processes_[at.process].teams.push_back(team);
  row.memberships.push_back({team});
  row.announced = {function_of(Construct::parallel), site};
}

// Without numbers in the trace, it is the team that was forked last.
void Teams::join_team(Location& at, int64_t time) {
  Row& row = rows_[at.thread];
  const auto& teams = processes_[at.process].teams;
  const uint64_t number = std::exchange(row.site, {}).object;
  const auto found = std::find_if(teams.rbegin(), teams.rend(), [&](const auto& team) {
    return team->number == number && std::ranges::count(team->members, at.thread) == 0;
  });
  std::erase_if(row.memberships, [](const Member& member) { return member.team->is_over; });
  if (found == teams.rend()) return;
  Team& team = **found;
  at.is_in_parallel = true;
  row.stay.next = {function_of(Construct::parallel), team.site};
  // A worker may be there before its primary thread.
  if (team.members.empty()) open(team.fork.thread, team.fork.time, {team.gate, Gate::Kind::fork});
  team.members.push_back(at.thread);
  if (team.fork.thread == at.thread) return;
  row.memberships.push_back({*found});
  row.stay.forked_by = team.fork.thread;
  row.stay.forked_at = team.fork.time;
  pass(at.thread, time, {team.gate, Gate::Kind::fork});
}

void Teams::end_team(Location& at, int64_t time) {
  Row& row = rows_[at.thread];
  if (row.memberships.empty() || row.memberships.back().team->fork.thread != at.thread) return;
  const std::shared_ptr<Team> team = row.memberships.back().team;
  row.memberships.pop_back();
  std::erase(processes_[at.process].teams, team);
  team->is_over = true;
  at.is_in_parallel = !row.memberships.empty();
  row.stay.next = {function_of(Construct::end_parallel), team->site};
  if (!team->members.empty()) pass(at.thread, time, {team->gate, Gate::Kind::removal});
  for (Listener* listener : listeners_)
    listener->parallel_ends(at, time, {team->site, team->fork.time, team->members.size()});
}

// The first to leave has waited for all, and all go on after it.
void Teams::complete_barrier(const Location& at, int64_t time, Team& team) {
  std::vector<std::pair<ThreadId, Member*>> present;
  for (const ThreadId thread : team.members) {
    std::vector<Member>& own = rows_[thread].memberships;
    if (!own.empty() && own.back().team.get() == &team && own.back().is_at_barrier &&
        !own.back().gate)
      present.emplace_back(thread, &own.back());
  }
  const auto [last, arrived_at] = team.last_arrival;
  for (const auto& [thread, member] : present) {
    rows_[thread].stay.wait = {kind_of(mpi::Flow::team), thread != last ? last : no_thread,
                               arrived_at, team.synchronised_at};
    if (thread == at.thread) continue;
    open(thread, time, {++gates_});
    pass(at.thread, time, {gates_});
  }
  for (const auto& [thread, member] : present) {
    if (thread != at.thread) open(at.thread, time, {member->gate.emplace(++gates_)});
  }
  team.synchronised_at = arrived_at;
}

// The runtime may tell of a release only after the next thread has taken the lock.
void Teams::apply_lock(const Location& at, int64_t time, task::Lock lock) {
  if (!lock.is_openmps) return;
  Row& row = rows_[at.thread];
  Lock& state = processes_[at.process].locks[lock.name];
  const auto release = [&] {
    if (std::exchange(state.released_at, std::min(state.released_at, time)) == never)
      open(state.holder, time, {state.gate, Gate::Kind::lock});
  };
  if (!lock.is_taken) {
    if (state.holder == at.thread) release();
    return;
  }
  if (state.holder != no_thread) {
    release();
    pass(at.thread, time, {state.gate, Gate::Kind::lock});
    if (state.holder != at.thread && at.is_in_runtime)
      row.stay.wait = {kind_of(mpi::Flow::mutex), state.holder, state.released_at, row.stay.begin};
  }
  state = {at.thread, never, ++gates_,
           at.is_in_runtime ? row.stay.construct : point_of(row, Construct::lock)};
}

Point Teams::release_of(const Location& at, uint64_t lock) const {
  const auto& locks = processes_[at.process].locks;
  const auto found = locks.find(lock);
  if (found == locks.end()) return {};
  const Point taken = found->second.taken_at;
  const bool is_section = taken.function == function_of(Construct::critical);
  return {function_of(is_section ? Construct::end_critical : Construct::unlock), taken.site};
}

Point Teams::enter_runtime(const Location& at, int64_t time, OpenmpState state) {
  Row& row = rows_[at.thread];
  Member* member = row.memberships.empty() ? nullptr : &row.memberships.back();
  const bool has_ended_task = member != nullptr && member->is_at_barrier && !row.announced &&
                              row.site.site == no_site && row.site.object == 0 &&
                              state != OpenmpState::locking;
  Construct construct = Construct::taskwait;
  if (state == OpenmpState::locking) {
    construct = Construct::lock;
  } else if (row.site.object != 0) {
    construct = Construct::critical;
  } else if (has_ended_task) {
    construct = Construct::task;
    member->team->last_arrival = {at.thread, time};
  } else if (state != OpenmpState::synchronising) {
    construct =
        member != nullptr && !member->team->is_over ? Construct::end_parallel : Construct::idle;
  }
  const Point point = row.announced ? *row.announced : point_of(row, construct);
  row.announced.reset();
  row.may_run_tasks = construct == Construct::taskwait || construct == Construct::task;
  row.stay = {time,
              {function_of(Construct::parallel), member != nullptr ? member->team->site : no_site},
              point};
  row.stay.next = point;
  return point.function == function_of(Construct::idle) ? Point{} : point;
}

// A thread that leaves a barrier for a task, or a taskwait, has waited for the last task's maker.
RuntimeStay Teams::leave_runtime(const Location& at, int64_t time) {
  Row& row = rows_[at.thread];
  RuntimeStay& stay = row.stay;
  const Moment task = processes_[at.process].last_task;
  if (row.may_run_tasks && stay.wait.partner == no_thread && task.thread != at.thread &&
      task.time > stay.begin) {
    stay.wait = {kind_of(mpi::Flow::team), task.thread, task.time, stay.begin};
    open(task.thread, task.time, {++gates_});
    pass(at.thread, time, {gates_});
  }
  if (stay.wait.end <= stay.begin || stay.wait.end > time) stay.wait = {};
  return stay;
}

}  // namespace weft
