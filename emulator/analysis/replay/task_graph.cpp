#include "emulator/analysis/replay/task_graph.hpp"

namespace weft::replay {

TaskGraph::TaskGraph(const Trace& trace, Program& program, bool keeps_all)
    : trace_(trace),
      program_(program),
      keeps_all_(keeps_all),
      rows_(trace.threads.size()),
      is_waited_for_(trace.threads.size()),
      teams_(trace.processes.size()) {
  for (ActorId thread = 0; thread < rows_.size(); ++thread) rows_[thread].running = {thread};
}

uint32_t TaskGraph::next_barrier(Row& row) {
  while (row.team->barriers.size() <= row.barriers_passed) {
    program_.arrivals[program_.gates] = 0;
    row.team->barriers.push_back(program_.gates++);
  }
  return row.team->barriers[row.barriers_passed];
}

uint64_t TaskGraph::lock_of(ThreadId thread, bool is_data, uint64_t id) {
  return locks_.try_emplace({trace_.owner_of(thread), is_data, id}, locks_.size()).first->second;
}

uint64_t TaskGraph::slot_of(ThreadId thread, uint32_t number) {
  constexpr uint32_t block = 64;
  const std::pair key(trace_.owner_of(thread), number / block);
  return blocks_.try_emplace(key, blocks_.size() * block).first->second + number % block;
}

ActorId TaskGraph::find(ThreadId thread, uint32_t number) {
  const ActorId found = numbered_[slot_of(thread, number)];
  return found != 0 ? found : no_actor;
}

void TaskGraph::take(ThreadId thread, task::Created created) {
  Row& row = rows_[thread];
  Task task{thread, created.type, current(thread), program_.gates};
  program_.gates += 2;
  if (created.number != 0 && task.parent >= rows_.size()) {
    task.barrier = program_.task(task.parent).barrier;
  } else if (created.number != 0 && row.team != nullptr) {
    task.barrier = next_barrier(row);
  }
  if (task.barrier != 0) ++program_.arrivals[task.barrier];
  const ActorId made = program_.add_task(task);
  program_.add(task.parent, {.kind = Op::Kind::arrive, .peer = made, .id = task.made});
  scopes_[task.parent].children.push_back(made);
  is_waited_for_.push_back(false);
  numbered_.set(slot_of(thread, created.number), made);
}

void TaskGraph::access(ActorId actor, event::Access kind, uint64_t address) {
  using enum event::Access;
  const Task task = program_.task(actor);
  Data& data = scopes_[task.parent].data[address];
  const auto follow = [&](const std::vector<ActorId>& predecessors) {
    for (const ActorId earlier : predecessors) program_.add_predecessor(actor, earlier);
  };
  if (kind == in) {
    follow(std::ranges::count(data.writers, actor) > 0 ? data.overwritten : data.writers);
    if (keeps_all_) data.readers.push_back(actor);
    return data.group.reset();
  }
  if (kind != out && kind != inout && kind != mutexinoutset && kind != inoutset) return;
  if (data.group != kind) {
    data.overwritten = data.writers;
    data.before_group =
        kind != out || keeps_all_ ? std::move(data.writers) : std::vector<ActorId>();
    data.before_group.insert(data.before_group.end(), data.readers.begin(), data.readers.end());
    data.readers.clear();
    data.writers.clear();
    data.group = kind == mutexinoutset || kind == inoutset ? std::optional(kind) : std::nullopt;
  }
  follow(data.before_group);
  data.writers.push_back(actor);
  if (kind == mutexinoutset) program_.add_lock(actor, lock_of(task.thread, true, address));
}

void TaskGraph::wait_for(ActorId waiter, ActorId awaited) {
  if (is_waited_for_[awaited]) return;
  is_waited_for_[awaited] = true;
  add(waiter, Op::Kind::pass, program_.task(awaited).done());
}

void TaskGraph::wait_for_tasks(ThreadId thread, bool with_descendants) {
  for (std::vector<ActorId> parents = {current(thread)}; !parents.empty();) {
    const auto scope = scopes_.extract(parents.back());
    parents.pop_back();
    if (scope.empty()) continue;
    for (const ActorId child : scope.mapped().children) {
      wait_for(current(thread), child);
      if (with_descendants) parents.push_back(child);
    }
  }
}

void TaskGraph::end_thread(ThreadId thread) {
  for (std::vector<ActorId>& running = rows_[thread].running; running.size() > 1;
       running.pop_back())
    wait_for_tasks(thread);
  wait_for_tasks(thread);
}

// A team inside a team counts as the plain code of its master.
void TaskGraph::apply_to_team(ThreadId thread, task::Sync sync) {
  Row& row = rows_[thread];
  std::shared_ptr<Team>& latest = teams_[trace_.owner_of(thread)];
  const ActorId actor = current(thread);
  const bool is_master = row.team != nullptr && row.forks > 0,
             is_nested = row.forks > 1 || row.forks < 0;
  if (sync == task::Sync::fork) {
    if (row.forks == 0 && (latest == nullptr || latest->is_over)) {
      row.team = latest = std::make_shared<Team>(Team{program_.gates++});
      row.barriers_passed = 0;
      add(actor, Op::Kind::arrive, latest->fork);
      row.forks = 1;
    } else {
      row.forks += is_master ? 1 : -1;
    }
  } else if (sync == task::Sync::fork_ends && row.forks != 0) {
    if (!is_nested) {
      add(actor, Op::Kind::pass, next_barrier(row));
      std::exchange(row.team, nullptr)->is_over = true;
    }
    row.forks -= is_master ? 1 : -1;
  } else if (sync == task::Sync::team_member && row.forks == 0 && latest != nullptr) {
    row.team = latest;
    row.barriers_passed = 0;
    add(actor, Op::Kind::pass, latest->fork);
  } else if (sync == task::Sync::team_barrier && row.team != nullptr && !is_nested &&
             actor == ActorId{thread}) {
    const uint64_t gate = next_barrier(row);
    ++row.barriers_passed;
    ++program_.arrivals[gate];
    add(actor, Op::Kind::arrive, gate);
    add(actor, Op::Kind::pass, gate);
  }
}

void TaskGraph::take(ThreadId thread, task::Runs runs) {
  const ActorId found = find(thread, runs.number);
  rows_[thread].running.push_back(found != no_actor ? found : current(thread));
}

void TaskGraph::take(ThreadId thread, task::Stops stops) {
  if (rows_[thread].running.size() == 1) return;
  // An annotated task ends with its own tasks, as the code around it is written to expect.
  if (stops.number == 0) wait_for_tasks(thread);
  const ActorId ended = current(thread);
  rows_[thread].running.pop_back();
  if (undeferred_.erase(ended) > 0) wait_for(program_.task(ended).parent, ended);
}

// All that waits for a detached task also waits for this.
void TaskGraph::take(ThreadId thread, task::Fulfilled fulfilled) {
  const ActorId detached = find(thread, fulfilled.number);
  if (detached == no_actor) return;
  const Task task = program_.task(detached);
  program_.arrivals[task.done()] = 2;
  add(current(thread), Op::Kind::arrive, task.done());
  if (task.barrier == 0) return;
  ++program_.arrivals[task.barrier];
  add(current(thread), Op::Kind::arrive, task.barrier);
}

void TaskGraph::take(ThreadId thread, task::Undeferred undeferred) {
  undeferred_.insert(find(thread, undeferred.number));
}

void TaskGraph::take(ThreadId thread, const task::Access& used) {
  const ActorId user = used.number == 0 ? current(thread) : find(thread, used.number);
  if (user != no_actor && user >= rows_.size()) access(user, used.kind, used.address);
}

void TaskGraph::take(ThreadId thread, task::WaitOn wait) {
  const ActorId actor = current(thread);
  for (const ActorId writer : scopes_[actor].data[wait.address].writers) wait_for(actor, writer);
}

// Sections that share a name may nest, and then the outermost counts.
void TaskGraph::take(ThreadId thread, task::Lock lock) {
  const ActorId actor = current(thread);
  int& depth = lock_depths_[{actor, lock.name}];
  depth += lock.is_taken ? 1 : -1;
  if (depth != (lock.is_taken ? 1 : 0)) return;
  if (!lock.is_taken) lock_depths_.erase({actor, lock.name});
  add(actor, lock.is_taken ? Op::Kind::lock : Op::Kind::unlock, lock_of(thread, false, lock.name));
}

void TaskGraph::take(ThreadId thread, task::Sync sync) {
  if (sync != task::Sync::children && sync != task::Sync::descendants)
    return apply_to_team(thread, sync);
  wait_for_tasks(thread, sync == task::Sync::descendants);
}

}  // namespace weft::replay
