// A change to a program or its machine, and a replay of the run as traced but for that.
#pragma once

#include "emulator/analysis/replay/op_log.hpp"
#include "emulator/analysis/replay/simulator.hpp"

namespace weft::replay {

struct Change {
  enum class Kind : uint8_t {
    none,
    // These have scales.
    balance,
    balance_turns,
    speed_up,
    parallelise,
    // These are about the calls at the point.
    remove_barrier,
    overlap,
    // These are about all of the run.
    network,
    bind,
    io,
    locks,
    progress,
  };
  // Each time that the thread runs the code before the point, it takes time * factor + extra.
  struct Scale {
    ThreadId thread;
    uint64_t point;
    double factor, extra;
  };

  Kind kind{};
  Point point;
  StackId function = no_stack;  // That is sped up, if the samples tell.
  std::vector<Scale> scales;

  void serialize(auto& archive) { archive(kind, point, function, scales); }
};

// The waiter follows the thread from the traced time on; see Op::Kind::follow.
struct Followed {
  ThreadId thread, waiter;
  int64_t time;
  uint64_t id;
};

class ChangedRun {
 public:
  // `followed` is sorted by thread and time.
  ChangedRun(const mpi::Run& run, const Share& share, const Change& change,
             std::span<const Followed> followed, int64_t eager_limit);

  void feed(std::span<const OpLog::Entry> entries);
  // After the last op.
  void finish();

  Simulator simulator;

 private:
  struct Row {
    std::span<const Followed> followed;  // Those to come.
    std::vector<Op> put_off;             // Until the code after them has run.
    absl::InlinedVector<Change::Scale, 1> scales;
  };

  void feed(ActorId actor, Op op);
  void change(Row& row, Op& op) const;
  void pass_on(ActorId actor, Row& row, const Op& op);
  void catch_up(ActorId actor, Row& row);
  void release_followers(ActorId actor, Row& row, int64_t until);

  const Change& change_;
  Table<ThreadId, Row> rows_;
};

}  // namespace weft::replay
