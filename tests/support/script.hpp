// A synthetic run, written as the calls that its ranks make, with exact times.
#pragma once

#include "emulator/run/open_run.hpp"
#include "tests/support/weft_folder.hpp"

namespace weft::test {

// All ranks leave MPI_Init at time 0.
class Script : public WeftFolder {
 public:
  explicit Script(int size) : WeftFolder(size) {
    start();
    for (Rank& rank : ranks) rank.call(mpi::Function::MPI_Init_, 0, 0);
  }

  static event::Send to(int peer, int64_t bytes = 8, int tag = 0) {
    return {world, byte_type, bytes, peer, tag};
  }
  static event::Receive from(int peer, int tag = 0) {
    return {world, byte_type, 1 << 30, peer, tag};
  }

  void send(int rank, int peer, int64_t entry, int64_t exit, int64_t bytes = 8) {
    ranks[rank].call(mpi::Function::MPI_Send_, entry, exit, to(peer, bytes));
  }
  void receive(int rank, int peer, int64_t entry, int64_t exit, int64_t bytes = 8) {
    ranks[rank].call(mpi::Function::MPI_Recv_, entry, exit, from(peer),
                     event::Status{peer, 0, bytes});
  }
  // Each rank enters at its own time, and all leave at one.
  void collective(mpi::Function function, const std::vector<int64_t>& entries, int64_t exit,
                  int root = mpi::no_peer, int64_t bytes = 0) {
    for (size_t rank = 0; rank < ranks.size(); ++rank)
      ranks[rank].call(function, entries[rank], exit, event::Collective{world, root},
                       event::Transfer{bytes, bytes});
  }
  void finalize(const std::vector<int64_t>& entries) {
    for (size_t rank = 0; rank < ranks.size(); ++rank)
      ranks[rank].call(mpi::Function::MPI_Finalize_, entries[rank], std::ranges::max(entries) + 5);
  }
  void kill() {
    for (Rank& rank : ranks) rank.is_killed = true;
  }

  Anomalies anomalies;
};

}  // namespace weft::test
