// What each call under way still needs of other processes, and what follows from that.
#pragma once

#include "emulator/analysis/inspect/instant.hpp"
#include "emulator/analysis/inspect/wait_graph.hpp"

namespace weft {

class Dependences {
 public:
  explicit Dependences(const Instant& instant);

  // Processes that something waits for. Many waits can share one list.
  using Group = std::shared_ptr<const std::vector<ProcessId>>;
  struct Need {
    Group processes;  // Null if it lacks nothing, or nothing that the trace shows.
    bool needs_any = false;
    bool is_certain = true;  // Else MPI may let it go on without them.
    // Only that the call has not returned speaks for it, so another need would explain it away.
    bool is_inferred = false;
  };
  Need need_of(ThreadId thread, const mpi::PendingPart& part) const;
  // One for each part that still lacks something; empty if the call can end.
  std::vector<Need> needs_of(ThreadId thread) const;

  // A collective operation that some members have begun and not all have finished.
  struct Gathering {
    std::vector<mpi::Participant> members;
    Group absent;
    bool is_mismatched = false;
    // The members that made another call than the first member, and the rest.
    std::array<Group, 2> sides;
    std::vector<int32_t> absent_slots;
    mutable std::map<std::pair<size_t, size_t>, Group> absent_among;  // By their first and end.
  };
  std::map<std::tuple<CommId, uint64_t, uint64_t>, Gathering> gatherings;

  // `assumes_worst` takes each uncertain need as certain, and ignores threads outside MPI.
  WaitGraph::Verdict judge(bool assumes_worst) const;

  bool has_finalized(ProcessId process) const { return finalizing_[process] == Finalizing::done; }
  // It will make no more calls: it has ended, or died.
  bool is_gone(ProcessId process) const { return is_gone_[process]; }
  bool is_live() const { return is_live_; }

 private:
  enum class Finalizing : uint8_t { not_yet, inside, done };

  void gather();
  Group senders_to(const mpi::Envelope& envelope) const;
  static Group absent_from(const Gathering& gathering, const mpi::Edge& edge);
  Need need_of_collective(ThreadId thread, const mpi::PendingPart& part) const;

  const Instant& instant_;
  const Trace& trace_;
  const mpi::Communicators& communicators_;
  std::vector<Finalizing> finalizing_;
  std::vector<bool> is_gone_;
  bool is_live_ = false;
  std::map<int32_t, Group> before_finalize_;  // By job.
  absl::flat_hash_map<uint64_t, const mpi::Half*> halves_;
  mutable std::map<std::pair<CommId, bool>, Group> senders_;
};

}  // namespace weft
