// Finds which edges of the rule a stay has waited on, and until when.
#pragma once

#include "emulator/mpi/run.hpp"
#include "emulator/timeline/step.hpp"

namespace weft {

class WaitStates {
 public:
  WaitStates(const mpi::Run& run, const Share& share)
      : run_(run), rows_(share.threads), meetings_(share.processes) {}

  void begin_stay(Location& at) {
    rows_[at.thread].waits = {};
    at.met_all_at = rows_[at.thread].world_meeting;
  }
  // These leave only the arrivals that had happened by then, and a return only if it was waited
  // for.
  void end(const Location& at, int64_t time, Transfer& transfer);
  void end(const Location& at, int64_t time, Collective& part);
  void end(const Location& at, const Signal& signal);
  void end(const Location& at, int64_t time, const step::Held& held);
  // The wait for data, then one for a late receiver or member beyond it.
  std::array<Wait, 2> end_stay(const Location& at) const;

 private:
  // When a group's members were last all in one operation, and the time before.
  using Meetings = std::array<int64_t, 2>;
  struct OfProcess {
    int64_t latest = 0;
    absl::flat_hash_map<CommId, Meetings> by_comm;
  };
  struct Row {
    int64_t world_meeting = 0;
    std::array<Wait, 2> waits;
  };

  bool ends_soon_after(const Location& at, int64_t time, const Arrival& partner) const;
  void offer(const Location& at, CommId comm, mpi::WaitKind kind, const Arrival& partner);
  void note_meeting(ProcessId process, CommId comm, int64_t time);

  const mpi::Run& run_;
  Table<ThreadId, Row> rows_;
  Table<ProcessId, OfProcess> meetings_;
};

}  // namespace weft
