// Counts the calls that wait for one another without being an operation of a communicator: those
// that free one, make one of a group, make a persistent collective, or lead two groups together.
#pragma once

#include "emulator/analysis/inspect/wording.hpp"

namespace weft {

class Rendezvous {
 public:
  explicit Rendezvous(const Wording& wording)
      : trace_(wording.trace), communicators_(wording.communicators) {}

  // Any call, whether it has returned or not.
  void take(const mpi::DescribedCall& call);

  using Group = std::shared_ptr<const std::vector<ProcessId>>;
  // Those that have not come as far as this call; null if none is known.
  Group absent_from(const mpi::DescribedCall& call) const;

  // The other side's leader, if the call is a leader's MPI_Intercomm_create.
  ProcessId remote_leader_of(const mpi::DescribedCall& call) const;

 private:
  // The kind, a communicator and three numbers; and the runs of a group.
  using Key =
      std::tuple<mpi::Waiting, CommId, std::array<int64_t, 3>, std::vector<std::array<int32_t, 3>>>;
  struct Meeting {
    std::vector<ProcessId> members;
    absl::flat_hash_map<ProcessId, uint64_t> arrivals;
    uint64_t all_arrivals = 0;
    mutable std::map<uint64_t, Group> absent;  // By the arrivals of who asks.
  };

  std::optional<Key> key_of(const mpi::DescribedCall& call) const;
  std::vector<ProcessId> members_of(const mpi::DescribedCall& call) const;

  const Trace& trace_;
  const mpi::Communicators& communicators_;
  std::map<Key, Meeting> meetings_;  // Those to which not all have come equally often.
};

}  // namespace weft
