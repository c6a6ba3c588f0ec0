// Follows OpenMP's teams and locks, and finds whom a thread has waited for in the runtime.
//
// The threads of a process come in the order of time, so all that a thread has waited for is known
// when it leaves the runtime.
#pragma once

#include "emulator/timeline/listener.hpp"
#include "emulator/timeline/outline.hpp"
#include "emulator/timeline/step.hpp"

namespace weft {

// A time in the runtime, between two stretches of the program's own code.
struct RuntimeStay {
  int64_t begin = 0;
  Point region, construct;  // As it enters.
  Wait wait;
  // Between two regions, a worker is idle until its primary thread forks.
  ThreadId forked_by = no_thread;
  int64_t forked_at = 0;
  Point next;  // Where its own code goes on from.
};

class Teams {
 public:
  Teams(const Share& share, Outline& outline, const std::vector<Listener*>& listeners)
      : locations_(outline.locations),
        listeners_(listeners),
        rows_(share.threads),
        processes_(share.processes) {}

  void note(const Location& at, const step::OpenmpSite& construct) {
    rows_[at.thread].site = construct;
  }
  void apply(Location& at, int64_t time, const task::Event& event);
  // Returns the construct.
  Point enter_runtime(const Location& at, int64_t time, OpenmpState state);
  RuntimeStay leave_runtime(const Location& at, int64_t time);
  // Where the thread lets go of that lock; its function is none for an unknown lock.
  Point release_of(const Location& at, uint64_t lock) const;

 private:
  struct Moment {
    ThreadId thread = no_thread;
    int64_t time = 0;
  };
  struct Team {
    uint64_t number, gate;
    SiteId site;
    Moment fork;
    int64_t synchronised_at;
    std::vector<ThreadId> members;
    Moment last_arrival;  // At the present barrier.
    bool is_over = false;
  };
  struct Member {
    std::shared_ptr<Team> team;
    bool is_at_barrier = false;
    std::optional<uint64_t> gate;  // Once that barrier is complete.
  };
  struct Lock {
    ThreadId holder = no_thread;  // The last.
    int64_t released_at = never;
    uint64_t gate = 0;
    Point taken_at;
  };
  struct Row {
    step::OpenmpSite site{};
    std::optional<Point> announced;   // The construct that it is about to enter.
    std::vector<Member> memberships;  // The innermost last.
    RuntimeStay stay;
    bool may_run_tasks = false;
  };
  struct OfProcess {
    std::vector<std::shared_ptr<Team>> teams;  // The open ones.
    absl::flat_hash_map<uint64_t, Lock> locks;
    Moment last_task;  // That was made, or ended.
  };

  Point point_of(Row& row, Construct construct);
  void open(ThreadId thread, int64_t time, Gate gate) const;
  void pass(ThreadId thread, int64_t time, Gate gate) const;
  void apply_sync(Location& at, int64_t time, task::Sync sync);
  void begin_team(Location& at, int64_t time);
  void join_team(Location& at, int64_t time);
  void end_team(Location& at, int64_t time);
  void complete_barrier(const Location& at, int64_t time, Team& team);
  void apply_lock(const Location& at, int64_t time, task::Lock lock);

  Table<ThreadId, Location>& locations_;
  const std::vector<Listener*>& listeners_;
  Table<ThreadId, Row> rows_;
  Table<ProcessId, OfProcess> processes_;
  uint64_t gates_ = 0;
};

}  // namespace weft
