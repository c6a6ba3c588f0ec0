// Follows one process's use of a window, and says which partners each call may wait for.
#pragma once

#include <absl/container/btree_set.h>

#include "emulator/mpi/arguments.hpp"

namespace weft::mpi {

// The same on both processes. `of` and `number` name an operation, or a window and an epoch.
uint64_t signal_id(Flow flow, uint64_t of, uint64_t number, ProcessId from, ProcessId to);
uint64_t id_of_operation(CommId comm, uint64_t number);

class Epochs {
 public:
  Epochs() = default;
  Epochs(uint64_t window, ProcessId own) : window_(window), own_(own) {}

  void begin(const Call& call, const Details& details, Listener& listener);
  // One of the group of an MPI_Win_post or an MPI_Win_start.
  void add_partner(const Call& call, ProcessId partner, bool is_needed, Listener& listener);
  // For a call that has succeeded.
  void end(const Call& call, const Details& details, Listener& listener);
  // For one that has failed.
  void take_back(const Call& call);

  // The epochs with a partner before a checkpoint.
  void count_earlier(ProcessId partner, bool is_needed, uint64_t count) {
    (is_needed ? access_ : exposure_).counts[partner] = count;
  }

  // Notes how a call that begins breaks the rules, if it does.
  void judge(const Call& call, const Details& details, Arguments& arguments) const;
  // A call that has begun what no later one has ended, if any.
  std::optional<Call> unfinished() const;

  struct Lock {
    Call taken;
    bool is_exclusive;
    bool is_granted = false;  // For certain. MPI may put a lock off until a call needs it.
  };
  // That of all is under no_process.
  const absl::flat_hash_map<ProcessId, Lock>& locks() const { return locks_; }
  // The partners of its open epochs.
  std::span<const ProcessId> targets() const { return access_.open; }
  std::span<const ProcessId> origins() const { return exposure_.open; }
  bool lacks_post_of(const Epochs& target) const;
  bool lacks_completion_of(const Epochs& origin) const;

 private:
  // How many epochs there have been with each partner, and the partners of the open one.
  struct Side {
    absl::flat_hash_map<ProcessId, uint64_t> counts;
    std::vector<ProcessId> open;
    std::optional<Call> opened;

    uint64_t count_with(ProcessId partner) const;
    bool has(ProcessId partner) const { return std::ranges::count(open, partner) > 0; }
  };

  bool is_locked(ProcessId target) const {
    return locks_.contains(target) || locks_.contains(no_process);
  }
  bool is_started(ProcessId target) const {
    return access_.opened && (target == own_ || access_.has(target));
  }
  void note_fences(const Call& call, const Details& details);
  void end_locked(const Call& call, ProcessId target, Listener& listener);

  uint64_t window_ = 0;
  ProcessId own_{};
  Side access_, exposure_;
  size_t targets_before_ = 0;  // The present call.
  bool is_fenced_ = false;
  std::optional<Call> unfenced_access_;
  absl::flat_hash_map<ProcessId, Lock> locks_;
  absl::btree_set<ProcessId> unflushed_;  // The targets since the last flush of all.
};

}  // namespace weft::mpi
