// Follows one process's use of a window, and says which partners each call may wait for.
#pragma once

#include <absl/container/btree_set.h>

#include "emulator/mpi/calls.hpp"

namespace weft::mpi {

// The same on both processes. `of` and `number` name an operation, or a window and an epoch.
uint64_t signal_id(Flow flow, uint64_t of, uint64_t number, ProcessId from, ProcessId to);
uint64_t id_of_operation(CommId comm, uint64_t number);

class Epochs {
 public:
  Epochs() = default;
  Epochs(uint64_t window, ProcessId own) : window_(window), own_(own) {}

  void begin(const Call& call, Listener& listener) const;
  // One of the group of an MPI_Win_post or an MPI_Win_start.
  void add_partner(const Call& call, ProcessId partner, bool is_needed, Listener& listener);
  // For a call that has succeeded.
  void end(const Call& call, const Details& details, Listener& listener);

 private:
  // How many epochs there have been with each partner, and the partners of the open one.
  struct Side {
    absl::flat_hash_map<ProcessId, uint64_t> counts;
    std::vector<ProcessId> open;
  };
  struct Lock {
    int64_t taken_at;
    bool is_exclusive;
  };

  void end_locked(const Call& call, ProcessId target, Listener& listener);

  uint64_t window_ = 0;
  ProcessId own_{};
  Side access_, exposure_;
  absl::flat_hash_map<ProcessId, Lock> locks_;  // That of all is under no_process.
  absl::btree_set<ProcessId> unflushed_;        // The targets since the last flush of all.
};

}  // namespace weft::mpi
