// The communicators of a run, each with one identity on all its members.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>

#include "emulator/trace/trace.hpp"
#include "tracer/events/payloads.hpp"

namespace weft::mpi {

struct Communicator {
  enum class Kind : uint8_t { world, self, made };

  Kind kind = Kind::made;
  std::string name;  // The first that a member gave it.
  CommId parent = unknown_comm;
  std::array<int32_t, 2> sizes{};  // An intercommunicator has a second group.
  // The process in each slot: the first group by rank, then the second.
  std::vector<ProcessId> members;
  uint32_t traced_members = 0;

  bool is_inter() const { return sizes[1] > 0; }
};

// What a handle means to one process.
struct Membership {
  CommId comm = unknown_comm;
  int32_t slot = 0;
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
  void free(const event::CommFree& fact) {
    const auto found = entries_.find(uint64_t{fact.comm});
    if (found == entries_.end()) return;
    if (fact.done == 0) {
      found->second.is_going = true;
    } else if (found->second.is_going) {
      entries_.erase(found);
    }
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
  // For each thread, what each of its definitions of a handle means, in turn.
  std::vector<std::vector<Membership>> memberships;

  ProcessId process_in(CommId comm, int32_t slot) const {
    const bool exists = comm != unknown_comm && slot >= 0 && slot < std::ssize(all[comm].members);
    return exists ? all[comm].members[slot] : no_process;
  }

  // Its name, or else its number as the mpi view shows it.
  std::string label(CommId comm) const {
    if (comm == unknown_comm) return "an unknown communicator";
    return all[comm].name.empty() ? fmt::format("communicator {}", comm + 1) : all[comm].name;
  }
};

// Whether the event gives a new handle, as its first field. A World event gives two.
bool defines_communicator(Code code);

}  // namespace weft::mpi
