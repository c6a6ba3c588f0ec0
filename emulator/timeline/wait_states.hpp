// Finds whom a call waits for and until when, by Scalasca's patterns.
#pragma once

#include "emulator/timeline/spans.hpp"

namespace weft {

class WaitStates {
 public:
  explicit WaitStates(const mpi::Run& run) : run_(run), rows_(run.trace.threads.size()) {}

  // Of an outermost call, or of a loop of polls.
  void enter(uint32_t thread, int64_t time);
  // Takes the steps that end messages and collectives.
  void apply(const Step& step);
  // The wait for data, then one for a late receiver or member beyond it. One without a partner is
  // none.
  std::array<Wait, 2> leave(uint32_t thread);

 private:
  struct Row {
    int64_t arrival = 0, world_sync = 0;
    std::array<Wait, 2> waits;
  };

  void joined(const Step& step);
  bool was_away(const Arrival& start, const Step& step) const;
  bool ends_soon_after(const Arrival& partner, const Step& step) const;
  void offer(const Step& step, WaitKind kind, const Arrival& partner);
  std::pair<uint32_t, mpi::CommId> comm_of(const Step& step) const {
    return {run_.trace.threads[step.thread].process, step.comm};
  }

  const mpi::Run& run_;
  std::vector<Row> rows_;
  // By process and communicator: when its members were last all in one operation, and the time
  // before.
  absl::flat_hash_map<std::pair<uint32_t, mpi::CommId>, std::array<int64_t, 2>> comm_syncs_;
};

}  // namespace weft
