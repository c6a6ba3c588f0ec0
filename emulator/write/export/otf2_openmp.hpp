// Turns OpenMP's teams, barriers and locks into OTF2's events.
#pragma once

#include "emulator/files/spilled_pages.hpp"
#include "emulator/timeline/listener.hpp"
#include "emulator/write/export/otf2_rows.hpp"

namespace weft {

class Otf2Openmp : public Listener {
 public:
  using Team = std::vector<ThreadId>;  // The primary thread first.

  Otf2Openmp(size_t threads, Otf2Rows& rows) : rows_(rows), threads_(threads) {}

  void stretch_ends(At at, int64_t time, Point to) override;
  void task_event(At at, int64_t time, const task::Event& event) override;
  void opens_gate(At at, int64_t time, Gate gate) override;
  void passes_gate(At at, int64_t time, Gate gate) override;
  void finish(Workers& workers) override;

  // Each set of threads is one team, however often it is forked.
  const std::vector<Team>& teams() const { return teams_; }
  uint32_t team_of(uint32_t fork) const { return team_of_fork_[fork]; }

 private:
  struct Fork {
    uint32_t number;
    Point region;
    Team team;
  };
  struct Lock {
    uint32_t number, acquisitions = 0;
    ThreadId holder = no_thread;
    Point release;
  };
  struct Thread {
    Point construct;  // The last that its own code came to.
    int64_t came_at = 0;
    std::vector<bool> is_at_barrier;  // In each of its teams, the innermost last.
  };

  void join(ThreadId thread, int64_t time, Fork& fork);
  void enter_barrier(ThreadId thread, int64_t time, Point barrier);
  void leave_barrier(ThreadId thread, int64_t time);
  void number_team(const Fork& fork);
  void acquire(At at, int64_t time, Lock& lock);
  void release(int64_t time, Lock& lock);

  Otf2Rows& rows_;
  std::vector<Thread> threads_;
  std::map<uint64_t, Fork> open_forks_;  // By gate.
  absl::flat_hash_map<std::pair<ProcessId, uint64_t>, Lock> locks_;
  std::vector<Team> teams_;
  absl::flat_hash_map<Team, uint32_t> team_numbers_;
  SpilledArray<uint32_t> team_of_fork_;
};

}  // namespace weft
