// What each call under way still needs of other processes, and what follows from that.
#pragma once

#include "emulator/analysis/inspect/instant.hpp"
#include "emulator/analysis/inspect/wait_graph.hpp"

namespace weft {

class Dependences {
 public:
  explicit Dependences(const Instant& instant);

  // Processes that something waits for. Many waits can share one list.
  using Group = Rendezvous::Group;
  struct Need {
    Group processes;  // Null if it lacks nothing, or nothing that the trace shows.
    bool needs_any = false;
    bool is_certain = true;  // Else MPI may let it go on without them.
    // Only that the call has not returned speaks for it, so another need would explain it away.
    bool is_inferred = false;
  };
  Need need_of(ThreadId thread, const mpi::PendingPart& part) const;
  // What its call, or its loop of polls, lacks as far as the trace shows.
  std::vector<Need> needs_of(ThreadId thread) const;
  bool needs_any(ThreadId thread) const;  // Whether one of those is enough.

  // A collective operation that some members have begun and not all have finished.
  struct Gathering {
    std::vector<mpi::Participant> members;
    Group absent;
    bool is_mismatched = false;
    // The members that made another call than the first member, and the rest.
    std::array<Group, 2> sides;
    std::vector<int32_t> absent_slots;
    absl::flat_hash_set<ProcessId> is_absent;
    mutable std::map<std::pair<size_t, size_t>, Group> absent_among;  // By their first and end.
  };
  std::map<std::tuple<CommId, uint64_t, uint64_t>, Gathering> gatherings;

  // `assumes_worst` takes each uncertain need as certain, and ignores threads outside MPI.
  WaitGraph::Verdict judge(bool assumes_worst) const;

  bool has_finalized(ProcessId process) const { return finalizing_[process] == Finalizing::done; }
  // It will make no more calls: it has ended, or died.
  bool is_gone(ProcessId process) const { return is_gone_[process]; }

 private:
  enum class Finalizing : uint8_t { not_yet, inside, done };

  using Window = std::map<ProcessId, const mpi::Epochs*>;
  struct Locker {
    ProcessId process;
    bool is_exclusive;
  };

  // dependences.cpp: messages and collectives
  static Group group_of(std::vector<ProcessId> processes);
  static Group group_of_one(ProcessId process);
  void gather();
  Group senders_to(const mpi::Envelope& envelope) const;
  static Group absent_from(const Gathering& gathering, const mpi::Edge& edge);
  Need need_of_collective(ThreadId thread, const mpi::PendingPart& part) const;

  // dependences_calls.cpp
  std::vector<Need> needs_of_parts(const mpi::PendingCall& call) const;
  std::vector<Need> needs_of_leaders(const mpi::PendingCall& call) const;
  std::vector<Need> needs_of_buffer(ProcessId process) const;
  std::vector<Need> needs_of_epoch(const mpi::PendingCall& call) const;
  std::vector<Need> needs_of_polls(ThreadId thread) const;
  void list_lockers();
  std::vector<ProcessId> rival_lockers(const Window& window, const mpi::PendingCall& call) const;
  static std::vector<ProcessId> lacking_completions(const Window& window, ProcessId process);

  const Instant& instant_;
  const Trace& trace_;
  const mpi::Communicators& communicators_;
  std::vector<Finalizing> finalizing_;
  std::vector<bool> is_gone_;
  Group all_ranks_;                           // Null if some are not in the trace.
  std::map<int32_t, Group> before_finalize_;  // By job.
  absl::flat_hash_map<uint64_t, const mpi::Half*> halves_;
  std::map<uint32_t, std::map<ProcessId, std::vector<Locker>>> lockers_;  // By window and target.
  mutable std::map<std::pair<CommId, bool>, Group> senders_;
};

}  // namespace weft
