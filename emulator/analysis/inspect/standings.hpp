// Where the ranks of a snapshot stand, for its sentences.
#pragma once

#include "emulator/analysis/inspect/dependences.hpp"

namespace weft {

class Standings {
 public:
  Standings(const Instant& instant, const Snapshot& snapshot);

  // The call that a rank is in, or polls with, or else its last.
  const mpi::Call& call_of(int32_t rank) const { return calls_[rank]; }
  std::string at(int32_t rank) const { return instant_.wording.at(calls_[rank]); }
  // "waits in MPI_Recv at a.c:3", or "polls with MPI_Test at a.c:4".
  std::string waits(int32_t rank) const;
  // "is in MPI_Recv at a.c:3", or "is outside MPI, after MPI_Send at a.c:2".
  std::string whereabouts(int32_t rank) const;
  // A sentence on the last sample of a rank outside MPI, with a space before it; or nothing.
  std::string last_seen(int32_t rank) const;
  // How many ranks wait for each one that itself waits for none.
  std::map<int32_t, int> awaited_ranks() const;

 private:
  const Instant& instant_;
  const Snapshot& snapshot_;
  std::vector<mpi::Call> calls_;
};

}  // namespace weft
