// A process's rank in its group of a communicator, as other formats name it.
#pragma once

#include "emulator/mpi/run.hpp"

namespace weft {

class GroupRanks {
 public:
  explicit GroupRanks(const mpi::Run& run) : run_(run) {}

  struct Place {
    int32_t rank = -1;
    bool is_second = false;  // Of an intercommunicator's groups.
  };
  Place of(CommId id, ThreadId thread) {
    if (id == unknown_comm || thread == no_thread) return {};
    const mpi::Groups& comm = run_.definitions.communicators.groups_of(id);
    if (comm.is_world) return {run_.trace.process_of(thread).rank};
    const auto [places, is_new] = places_.try_emplace(&comm);
    for (int32_t slot = 0; is_new && slot < std::ssize(comm.members); ++slot)
      places->second[comm.members[slot]] =
          slot < comm.sizes[0] ? Place{slot} : Place{slot - comm.sizes[0], true};
    return places->second[run_.trace.owner_of(thread)];
  }

 private:
  const mpi::Run& run_;
  absl::flat_hash_map<const mpi::Groups*, absl::flat_hash_map<ProcessId, Place>> places_;
};

}  // namespace weft
