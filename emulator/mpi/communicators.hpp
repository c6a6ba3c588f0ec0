// The communicators of a run, each with one identity on all its members.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>

#include "emulator/mpi/dropped.hpp"
#include "emulator/trace/trace.hpp"
#include "emulator/workers/numbering.hpp"
#include "tracer/events/payloads.hpp"

namespace weft::mpi {

// Who is in a communicator. Programs make many with the same members, and those share this.
struct Groups {
  std::array<int32_t, 2> sizes{};  // An intercommunicator has a second group.
  // The process in each slot: the first group by rank, then the second.
  std::vector<ProcessId> members;
  uint32_t traced_members = 0;
  bool is_world = false;

  bool is_inter() const { return sizes[1] > 0; }
};

struct Communicator {
  uint32_t groups = 0, name = 0;  // Indices; see Communicators.
  CommId parent = unknown_comm;
};

// A process's place in a communicator.
struct Seat {
  CommId comm = unknown_comm;
  int32_t slot = 0;
};

// What a handle means to one process.
struct Membership : Seat {
  int32_t first_peer = 0;  // The slot of the rank 0 that it sends to.
  int32_t peers = 0;
};

// One process's handles.
class CommHandles {
 public:
  Membership find(uint64_t handle) const {
    const auto found = entries_.find(handle);
    return found == entries_.end() ? Membership{} : found->second.membership;
  }

  void bind(uint64_t handle, Membership membership) { entries_[handle] = {membership}; }

  // A handle works until the call that frees it succeeds, as callbacks may use it. But by the time
  // that is recorded, another thread may have been given the handle anew.
  // Returns the seat that the process has thereby left for good, if any.
  std::optional<Seat> free(const event::CommFree& fact) {
    const auto found = entries_.find(uint64_t{fact.comm});
    if (found == entries_.end()) return std::nullopt;
    if (fact.done == 0) found->second.is_going = true;
    if (fact.done == 0 || !found->second.is_going) return std::nullopt;
    return entries_.extract(found).mapped().membership;
  }

 private:
  struct Entry {
    Membership membership;
    bool is_going = false;
  };
  absl::flat_hash_map<uint64_t, Entry> entries_;
};

struct Communicators {
  Table<CommId, Communicator> all;  // A job's world first, then its MPI_COMM_SELFs, as in Extrae.
  // Of how each was made. Unlike its id, that is the same from whichever checkpoints it is read.
  Table<CommId, size_t> checksums;
  std::vector<Groups> groups;
  Numbering<std::string> names{""};  // A communicator has the first that a member gave it.
  // For each thread, what each of its definitions of a handle means, in turn.
  std::vector<std::vector<Seat>> seats;
  Dropped dropped;

  const Groups& groups_of(CommId comm) const { return groups[all[comm].groups]; }

  Membership membership_of(Seat seat) const {
    if (seat.comm == unknown_comm) return {};
    const auto [first, second] = groups_of(seat.comm).sizes;
    const bool faces_second = second > 0 && seat.slot < first;
    return {seat, faces_second ? first : 0, faces_second ? second : first};
  }

  ProcessId process_in(CommId comm, int32_t slot) const {
    if (comm == unknown_comm) return no_process;
    const std::vector<ProcessId>& members = groups_of(comm).members;
    return slot >= 0 && slot < std::ssize(members) ? members[slot] : no_process;
  }

  // Its name, or else its number as the mpi view shows it.
  std::string label(CommId comm) const {
    if (comm == unknown_comm) return "an unknown communicator";
    return all[comm].name == 0 ? fmt::format("communicator {}", comm + 1)
                               : names.own(all[comm].name);
  }
};

// Whether the event gives a new handle, as its first field. A World event gives two.
bool defines_communicator(Code code);

}  // namespace weft::mpi
