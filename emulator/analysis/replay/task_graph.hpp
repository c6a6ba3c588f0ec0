// Builds the graph of tasks from their events: who makes whom, and who must wait for whom.
#pragma once

#include <absl/container/flat_hash_set.h>

#include "emulator/analysis/replay/program.hpp"

namespace weft::replay {

class TaskGraph {
 public:
  // Without `keeps_all`, only a read waits: as if each write went to a new copy.
  TaskGraph(const Trace& trace, Program& program, bool keeps_all);

  // The actor whose code the thread is running.
  ActorId current(ThreadId thread) const { return rows_[thread].running.back(); }

  void apply(ThreadId thread, const task::Event& event) {
    std::visit([&](const auto& what) { take(thread, what); }, event);
  }
  // Ends the tasks that are still open, and waits for all.
  void end_thread(ThreadId thread);

 private:
  struct Data {
    std::vector<ActorId> writers, readers;
    std::vector<ActorId> overwritten;  // The writers before, for a task that reads after it writes.
    // While the writers are a group that may run in any order: its kind, and what it waits for.
    std::optional<event::Access> group;
    std::vector<ActorId> before_group;
  };
  // What an actor knows of the tasks that it makes.
  struct Scope {
    absl::flat_hash_map<uint64_t, Data> data;
    std::vector<ActorId> children;
  };
  struct Team {
    uint32_t fork;
    std::vector<uint32_t> barriers;
    bool is_over = false;
  };
  struct Row {
    std::vector<ActorId> running;
    std::shared_ptr<Team> team;
    size_t barriers_passed = 0;
    int forks = 0;  // Those that it is in; below 0 for a thread that is not the master.
  };

  void add(ActorId actor, Op::Kind kind, uint64_t id) {
    program_.add(actor, {.kind = kind, .id = id});
  }
  uint64_t slot_of(ThreadId thread, uint32_t number);
  ActorId find(ThreadId thread, uint32_t number);
  uint32_t next_barrier(Row& row);
  uint64_t lock_of(ThreadId thread, bool is_data, uint64_t id);
  void take(ThreadId thread, task::Created created);
  void take(ThreadId thread, task::Runs runs);
  void take(ThreadId thread, task::Stops stops);
  void take(ThreadId thread, const task::Access& used);
  void take(ThreadId thread, task::WaitOn wait);
  void take(ThreadId thread, task::Lock lock);
  void take(ThreadId thread, task::Fulfilled fulfilled);
  void take(ThreadId thread, task::Undeferred undeferred);
  void take(ThreadId thread, task::Sync sync);
  void access(ActorId actor, event::Access kind, uint64_t address);
  void wait_for(ActorId waiter, ActorId awaited);
  // The current actor waits for its tasks that nothing has waited for.
  void wait_for_tasks(ThreadId thread, bool with_descendants = false);
  void apply_to_team(ThreadId thread, task::Sync sync);

  const Trace& trace_;
  Program& program_;
  bool keeps_all_;
  std::vector<Row> rows_;
  absl::flat_hash_set<ActorId> undeferred_;   // Until they have run.
  std::vector<bool> is_waited_for_;           // By actor.
  std::vector<std::shared_ptr<Team>> teams_;  // The latest of each process.
  absl::flat_hash_map<ActorId, Scope> scopes_;
  // Each OpenMP task's actor, or 0; and where in that each block of a process's numbers starts.
  SpilledArray<ActorId> numbered_;
  absl::flat_hash_map<std::pair<ProcessId, uint32_t>, uint64_t> blocks_;
  absl::flat_hash_map<std::tuple<uint32_t, bool, uint64_t>, uint64_t> locks_;
  absl::flat_hash_map<std::pair<ActorId, uint64_t>, int> lock_depths_;
};

}  // namespace weft::replay
