// A run as what each thread or task does in turn, without the times at which it did so.
#pragma once

#include "emulator/files/spilled_lists.hpp"
#include "emulator/timeline/things.hpp"

namespace weft::replay {

// The threads have their own numbers, and tasks come after them.
using ActorId = uint32_t;
constexpr ActorId no_actor = UINT32_MAX;

// Gates from here on have one arrival, and last until a pass that does not wait.
constexpr uint64_t first_shared_gate = uint64_t{1} << 61;
// And from here on they are passed once.
constexpr uint64_t first_passing_gate = uint64_t{1} << 62;

struct Op {
  enum class Kind : uint8_t {
    // These take `amount` ns.
    compute,    // `id` is 1 + the index of its region in Machine::region_ratios, or 0.
    fixed,      // On any machine.
    io,         // The same.
    call_cost,  // Unless the machine is ideal.
    // Unless each thread has a CPU of its own. The second goes with the costs of calls.
    no_cpu,
    no_cpu_in_call,
    // A wait of kind `tag`, which no other op accounts for, until `peer` was at the traced time
    // `id`. It takes as long as it did.
    follow,
    // The rest take only what they wait for.
    overhead,  // The machine's.
    // The starts and ends of messages and collectives. `amount` is the bytes, and `peer` the other
    // thread or own slot.
    send,
    post,
    join,
    sent,
    received,
    probed,
    joined,
    // Gate `id` opens when all its arrivals have come. An arrival with a `peer` makes that task.
    arrive,
    pass,
    lock,
    unlock,
    mark,  // Notes the predicted time of what `peer` did at `amount`. `id` is a Mark::Kind.
    stop,  // The process enters MPI_Finalize or ends.
  };

  Kind kind{};
  mpi::SendMode mode{};  // Of `joined`: synchronous if all had come by then in the trace.
  bool is_root = false;  // Of a gate: that it is a lock's.
  bool waits = true;     // False for the end of a message or an operation that is only let go of.
  Point call;
  uint32_t peer = 0;
  CommId comm{};
  uint64_t id = 0;
  int64_t amount = 0;
  int32_t tag = 0;
  int64_t until = 0;  // The traced time at the end of a stretch or a stay. A Program drops it.
  double lead = 0;    // In a queue: the time of the ops before it that only take time.
};

// Gates are numbered from the threads' on, each of which starts its thread.
struct Task {
  ThreadId thread;  // That made it.
  LabelId type;
  ActorId parent;
  uint32_t made;     // The gate that starts it.
  uint32_t barrier;  // The gate of the team's barrier that waits for it, or 0.
  uint32_t done() const { return made + 1; }
};

// All of a run, for replays in which the order of events matters. Most of it is in temporary files.
class Program {
 public:
  explicit Program(size_t threads)
      : threads(threads), gates(threads), ops_(threads), needs_(threads) {}

  void add(ActorId actor, const Op& op);
  ActorId add_task(const Task& task);
  // What a task waits for before its own code, whenever that becomes known.
  void add_predecessor(ActorId task, ActorId earlier) { needs_.add(task, {earlier}); }
  void add_lock(ActorId task, uint64_t lock) { needs_.add(task, {0, lock}); }
  // It must come between adding and reading.
  void flush();

  ActorId actors() const { return threads + tasks_.size(); }
  bool has_tasks() const { return tasks_.size() > 0; }
  Task task(ActorId actor) const { return tasks_[actor - threads]; }
  ThreadId thread_of(ActorId actor) const {
    return actor < threads ? ThreadId{actor} : task(actor).thread;
  }
  struct Needs {
    std::vector<ActorId> predecessors;
    std::vector<uint64_t> locks;  // Taken in one order, they cannot deadlock.
  };
  Needs needs_of(ActorId task) const;

  ActorId threads;
  uint32_t gates;
  // Of barriers and detached tasks. Others have one.
  absl::flat_hash_map<uint64_t, uint32_t> arrivals;

 private:
  friend class OpQueue;
  SpilledLists ops_, needs_;  // By actor.
  SpilledArray<Task> tasks_;
};

// What an actor has yet to do: the ops that are pushed, or those of a program.
class OpQueue {
 public:
  OpQueue() = default;
  OpQueue(const Program& program, ActorId actor);

  bool empty() const { return next_ == ops_.size(); }
  Op& front() { return ops_[next_]; }
  void pop() {
    if (++next_ == ops_.size()) refill();
  }
  void push(const Op& op, double lead);

 private:
  // What is not in `ops_` yet.
  struct Rest {
    SpilledLists::Reader reader;
    absl::InlinedVector<Op, 2> last_ops;
  };
  void refill();

  std::vector<Op> ops_;
  size_t next_ = 0;
  std::unique_ptr<Rest> rest_;
};

// The time of a collective operation once all that it needs have come.
inline double collective_time(const Point& call, size_t members, double latency, double transfer) {
  const double steps = std::bit_width(std::max<size_t>(members, 1) - 1);
  return steps * latency +
         (mpi::semantics_of(call.function).relays_whole ? steps : std::min(steps, 1.0)) * transfer;
}

}  // namespace weft::replay
