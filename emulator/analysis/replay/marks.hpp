// Pairs the measured and the predicted times of a thread, from which the predicted run is written.
#pragma once

#include "emulator/analysis/replay/program.hpp"

namespace weft::replay {

struct Mark {
  enum class Kind : uint8_t { other, entry, exit };
  int64_t measured = 0, predicted = 0;
  ActorId actor = no_actor;
  Kind kind{};
};

// A thread passes its own marks in their order. Tasks run in any order, so theirs are numbered.
class Marks {
 public:
  explicit Marks(size_t threads) : threads_(threads), measured_(threads), of_threads_(threads) {}

  // Takes the translator's op, and returns the one to simulate.
  Op add(ActorId actor, const Op& op) {
    const uint64_t number = actor < threads_ ? 0 : numbers_++;
    measured_.add(op.peer, {static_cast<uint64_t>(op.amount), op.id, actor, number});
    return {.kind = Op::Kind::mark, .id = number};
  }
  void predict(ActorId actor, const Op& op, int64_t time) {
    if (actor < threads_) return of_threads_.add(actor, {static_cast<uint64_t>(time)});
    of_tasks_.set(op.id, time);
  }
  // It must come between predicting and reading.
  void flush() {
    measured_.flush();
    of_threads_.flush();
  }

  bool has(ThreadId thread) const { return measured_.has(thread); }

  // In the order of the trace.
  class Reader {
   public:
    Reader(const Marks& marks, ThreadId thread)
        : marks_(marks), measured_(marks.measured_, thread), own_(marks.of_threads_, thread) {}

    std::optional<Mark> next() {
      if (measured_.is_at_end()) return std::nullopt;
      const SpilledLists::Fields fields = measured_.next();
      const auto actor = static_cast<ActorId>(fields[2]);
      const uint64_t time = actor < marks_.threads_ ? own_.next()[0] : marks_.of_tasks_[fields[3]];
      return Mark{static_cast<int64_t>(fields[0]), static_cast<int64_t>(time), actor,
                  static_cast<Mark::Kind>(fields[1])};
    }

   private:
    const Marks& marks_;
    SpilledLists::Reader measured_, own_;
  };

 private:
  size_t threads_;
  uint64_t numbers_ = 0;
  SpilledLists measured_, of_threads_;  // By thread.
  SpilledArray<uint64_t> of_tasks_;     // By number.
};

}  // namespace weft::replay
