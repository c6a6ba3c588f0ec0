// A run as what each thread or task does in turn, without the times at which it did so.
#pragma once

#include "emulator/timeline/things.hpp"

namespace weft::replay {

// The threads have their own numbers, and tasks come after them.
using ActorId = uint32_t;
constexpr ActorId no_actor = UINT32_MAX;

// Gates from here on have one arrival, and are passed once.
constexpr uint64_t first_passing_gate = uint64_t{1} << 62;

struct Op {
  enum class Kind : uint8_t {
    // These take `amount` ns.
    compute,    // `id` is 1 + the index of its region in Machine::region_ratios, or 0.
    fixed,      // On any machine.
    call_cost,  // Unless the machine is ideal.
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
    // Gate `id` opens when all its arrivals have come.
    arrive,
    pass,
    lock,
    unlock,
    mark,  // Notes the predicted time of what `peer` did at `amount`. `id` is 4 times its number,
           // plus its kind.
    stop,  // The process enters MPI_Finalize or ends.
  };

  Kind kind{};
  mpi::SendMode mode{};  // Of `joined`: synchronous if all had come by then in the trace.
  bool is_root = false;
  bool waits = true;  // False for the end of a message or an operation that is only let go of.
  Point call;
  uint32_t peer = 0;
  CommId comm{};
  uint64_t id = 0;
  int64_t amount = 0;
  int32_t tag = 0;
};

struct Mark {
  enum class Kind : uint8_t { other, entry, exit };
  int64_t measured, predicted;
  ActorId actor;
  Kind kind;
  uint64_t number;  // In the order of the trace.
};

struct Task {
  ThreadId thread;  // That made it.
  LabelId type;
  ActorId parent;
  bool is_annotated;
  std::vector<ActorId> predecessors;
};

// All of a run, for replays in which the order of events matters.
struct Program {
  bool is_of_tasks = false;
  std::vector<std::vector<Op>> ops;  // By actor.
  std::vector<Task> tasks;           // By actor, less the number of threads.
  std::vector<uint32_t> arrivals;    // By gate; one where this is too short.
};

// The time of a collective operation once all that it needs have come.
inline double collective_time(const Point& call, size_t members, double latency, double transfer) {
  const double steps = std::bit_width(std::max<size_t>(members, 1) - 1);
  return steps * latency +
         (mpi::semantics_of(call.function).relays_whole ? steps : std::min(steps, 1.0)) * transfer;
}

}  // namespace weft::replay
