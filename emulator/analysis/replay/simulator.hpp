// Runs actors' ops on a machine.
#pragma once

#include <deque>
#include <queue>

#include "emulator/analysis/replay/network.hpp"
#include "emulator/timeline/outline.hpp"

namespace weft::replay {

// A time on a core.
struct Piece {
  ActorId actor;
  uint64_t after;  // The piece that it had to follow, or 0.
  double begin, end;
  bool is_work;
};

// Hears what a simulation does. Each may be left empty.
struct Observer {
  std::function<void(ActorId, const Op& mark, int64_t time)> mark;
  std::function<uint64_t(const Piece&)> piece;  // Returns what later pieces know it by.
  // When an actor first had a core, and when it ended.
  std::function<void(ActorId, double start, double end)> life;
};

class Simulator {
 public:
  Simulator(const mpi::Run& run, const Share& share, Machine machine, Observer observer = {});

  // For ops that are fed as they come. Without contention or cores, the result is the same in any
  // order, so each actor goes as far as it can, and little is kept.
  void feed(ActorId id, const Op& op) {
    assert(!observer_.piece);
    Actor& actor = threads_[id];
    if (op.kind > Op::Kind::overhead) return feed(actor, op);
    (actor.is_blocked ? actor.unqueued : actor.now.time) += length_of(op);
  }
  // Each worker's actors go as far as those of the others let them.
  void exchange(Workers& workers);

  // Or it runs a whole program in the order of time, with this many cores a process. A free core
  // takes the oldest actor that is ready, and keeps it until it waits or ends.
  void run(const Program& program, int64_t cores);

  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;

  // When the last process stops.
  int64_t end() const { return std::llround(end_.time); }
  uint64_t last_piece() const { return end_.after; }
  // More cores than these would have changed nothing, if there were more.
  int64_t max_busy_cores() const { return max_busy_cores_; }
  bool is_stuck() const {
    return !tasks_.empty() ||
           std::ranges::any_of(threads_, [](const Actor& actor) { return !actor.ops.empty(); });
  }
  // Who waits for whom, round the cycle, if it is stuck. It uses up the ops that are left.
  std::string describe_deadlock(const Outline& outline);

 private:
  struct Actor {
    ActorId id = no_actor;
    ThreadId thread{};
    OpQueue ops;
    Moment now{0};
    double start = -1;
    double unqueued = 0;  // What it has been fed since its last op in the queue takes so long.
    bool is_blocked = false, has_core = false;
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
    int64_t busy = 0;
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

  double length_of(const Op& op) const;
  void feed(Actor& actor, const Op& op);
  Actor& actor_of(ActorId id);
  void wake(ActorId id);
  void run_woken();
  void advance_to(double time);
  void go_on(Actor& actor);
  void ask_for_core(Actor& actor);
  void release_core(Actor& actor);
  void hand_out_cores(ProcessId process);
  bool perform(Actor& actor, const Op& op);
  bool perform_timeless(Actor& actor, const Op& op);
  bool perform_locally(Actor& actor, const Op& op);
  bool wait_until(Actor& actor, Moment moment);
  void spend(Actor& actor, double time, bool is_work);
  Moment opening_of(uint64_t gate);
  void arrive(const Op& op, Moment now);
  std::string name_of(ActorId actor) const;

  const Trace& trace_;
  const Machine machine_;
  const Observer observer_;
  const Program* program_ = nullptr;
  Network network_;
  std::vector<double> ratios_;  // See Op::Kind::compute.
  std::vector<Actor> threads_;
  // Only those that have been made, have not ended, and do not queue for their first core.
  absl::node_hash_map<ActorId, Actor> tasks_;
  absl::flat_hash_map<uint64_t, Gate> gates_;
  // A gate that opened before `time_` holds nobody up, so a bit is all that is left of it.
  std::vector<bool> was_open_;
  std::vector<uint64_t> just_opened_;
  absl::flat_hash_map<uint64_t, Lock> locks_;
  std::vector<Cores> cores_;  // By process.
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::vector<ActorId> woken_;
  int64_t max_cores_ = 0, max_busy_cores_ = 0;
  double time_ = 0;
  Moment end_{0};
};

// Of an op that only takes time.
inline double Simulator::length_of(const Op& op) const {
  using enum Op::Kind;
  const auto amount = static_cast<double>(op.amount);
  switch (op.kind) {
    case compute:
      return amount / ratios_[op.id];
    case call_cost:
      return machine_.keeps_call_costs ? amount : 0;
    case follow:
      return machine_.keeps_call_costs ||
                     op.tag == static_cast<int32_t>(mpi::WaitKind::lock_contention)
                 ? amount
                 : 0;
    case no_cpu:
      return machine_.has_own_cpus ? 0 : amount / machine_.cpu_ratio;
    case no_cpu_in_call:
      return machine_.keeps_call_costs && !machine_.has_own_cpus ? amount : 0;
    case overhead:
      return machine_.overhead;
    default:
      return amount;
  }
}

}  // namespace weft::replay
