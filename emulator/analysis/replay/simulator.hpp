// Runs actors' ops on a machine.
#pragma once

#include <deque>
#include <queue>

#include "emulator/analysis/replay/network.hpp"
#include "emulator/timeline/outline.hpp"

namespace weft::replay {

class Simulator {
 public:
  // For ops that are fed as they come. Without contention or cores, the result is the same in any
  // order, so each actor goes as far as it can, and little is kept.
  Simulator(const mpi::Run& run, const Share& share, Machine machine);
  void feed(ActorId id, const Op& op);
  // Each worker's actors go as far as those of the others let them.
  void exchange(Workers& workers);

  // Runs a whole program in the order of time, with this many cores a process. A free core takes
  // the oldest actor that is ready, and keeps it until it waits or ends.
  Simulator(const mpi::Run& run, const Share& share, Machine machine, const Program& program,
            int64_t cores);

  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;

  // When the last process stops.
  int64_t end() const { return std::llround(end_.time); }
  bool is_stuck() const {
    return std::ranges::any_of(actors_, [](const Actor& actor) { return !actor.ops.empty(); });
  }
  // Who waits for whom, round the cycle, if ops are left that can never run. Else empty.
  std::string describe_deadlock(const Outline& outline) const;

  // A time on a core, in a program with tasks.
  struct Piece {
    ActorId actor;
    uint32_t after;  // The piece that it had to follow.
    double begin, end;
    bool is_work;
  };
  std::vector<Piece> pieces;
  uint32_t last_piece() const { return end_.after; }
  // When each actor first had a core, and when it ended.
  std::pair<double, double> life_of(ActorId actor) const {
    return {actors_[actor].start, actors_[actor].now.time};
  }
  std::vector<std::vector<Mark>> marks;  // By thread.

 private:
  struct Actor {
    Moment now{0};
    double start = -1;
    bool is_blocked = false, has_core = false;
    std::span<const Op> ops;  // What is left of a program's,
    std::vector<Op> fed;      // or of these.
  };
  struct Gate {
    Moment last{0};
    uint32_t arrived = 0;
    std::vector<ActorId> waiters;
  };
  struct Lock {
    ActorId holder = no_actor;
    Moment freed{0};
    std::deque<ActorId> waiters;
  };
  struct Cores {
    int64_t free;
    Moment freed{0};
    std::priority_queue<ActorId, std::vector<ActorId>, std::greater<>> ready;
  };
  // At one time, all actors go on before any core is handed out.
  struct Event {
    double time;
    bool hands_out;
    uint32_t subject;  // An actor, or a process.
    auto operator<=>(const Event&) const = default;
  };

  ThreadId thread_of(ActorId actor) const {
    return actor < trace_.threads.size() ? ThreadId{actor}
                                         : program_->tasks[actor - trace_.threads.size()].thread;
  }
  ProcessId process_of(ActorId actor) const { return trace_.owner_of(thread_of(actor)); }
  bool is_open(uint64_t gate);
  void wake(ActorId id);
  void go_on(ActorId id);
  void run_woken();
  bool perform(ActorId id, const Op& op);
  bool wait_until(ActorId id, Moment moment);
  void spend(ActorId id, double time, bool is_work);
  void release_core(ActorId id);
  void hand_out_cores(ProcessId process);
  std::string name_of(ActorId actor) const;

  const Trace& trace_;
  const Machine machine_;
  const Program* program_ = nullptr;
  Network network_;
  std::vector<double> ratios_;  // See Op::Kind::compute.
  std::vector<Actor> actors_;
  absl::flat_hash_map<uint64_t, Gate> gates_;
  absl::flat_hash_map<uint64_t, Lock> locks_;
  std::vector<Cores> cores_;  // By process.
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::vector<ActorId> woken_;
  double time_ = 0;
  Moment end_{0};
};

}  // namespace weft::replay
