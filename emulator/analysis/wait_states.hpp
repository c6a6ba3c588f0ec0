// Finds whom a call waits for and until when, by Scalasca's patterns.
#pragma once

#include "emulator/analysis/spans.hpp"

namespace weft {

class WaitStates {
 public:
  explicit WaitStates(const mpi::Run& run) : run_(run), rows_(run.trace.threads.size()) {}

  // Of an outermost call, or of a loop of polls.
  void enter(uint32_t thread, int64_t time, int64_t computed_since);
  // Takes the steps of messages and collectives.
  void apply(const Step& step);
  // The wait for data, then one for a late receiver or member beyond it. One without a partner is
  // none.
  std::array<Wait, 2> leave(uint32_t thread);

 private:
  // A thread's entry into a call.
  struct Arrival {
    uint32_t thread = Step::no_thread;
    int64_t time = -1, computed_since = 0;
  };
  struct Row {
    Arrival arrival;
    std::array<Wait, 2> waits;
    int64_t world_sync = 0;
  };
  struct Message {
    Arrival send, post, completion, send_completion;
    int64_t receive_entry = -1;
    uint32_t receiver = 0;
    mpi::CommId comm = mpi::unknown_comm;
    bool is_buffered = false, needs_progress = false;
    int ends = 0;
  };
  struct Operation {
    Arrival root, last, last_other;  // `last_other` is not the root.
    // The last entry into a call that completes it. It lacks `computed_since` until it has come.
    Arrival last_return;
    uint32_t last_slot = 0, joined = 0, ended = 0;
  };

  void send_ends(const Step& step);
  void join(const Step& step);
  void joined(const Step& step);
  Arrival arrival_of(const Step& step) const;
  bool was_away(const Arrival& back, const Arrival& start, const Step& step) const;
  bool ends_soon_after(const Arrival& partner, const Step& step) const;
  void offer(const Step& step, WaitKind kind, const Arrival& partner, mpi::CommId comm);

  const mpi::Run& run_;
  std::vector<Row> rows_;
  absl::flat_hash_map<uint64_t, Message> messages_;
  absl::flat_hash_map<std::pair<mpi::CommId, uint64_t>, Operation> operations_;
  // When each communicator's members were last all in one operation, and the time before.
  absl::flat_hash_map<mpi::CommId, std::array<int64_t, 2>> comm_syncs_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, int64_t> pair_syncs_;
};

}  // namespace weft
