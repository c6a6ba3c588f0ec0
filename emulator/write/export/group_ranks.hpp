// What exports look up while they follow the steps.
#pragma once

#include "emulator/timeline/steps.hpp"

namespace weft {

// A process's rank in its group of a communicator.
class GroupRanks {
 public:
  explicit GroupRanks(const mpi::Run& run) : run_(run) {}

  struct Place {
    int32_t rank = -1;
    bool is_second = false;  // Of an intercommunicator's groups.
  };
  Place of(mpi::CommId id, uint32_t thread) {
    if (id == mpi::unknown_comm || thread == Step::no_thread) return {};
    const auto [places, is_new] = places_.try_emplace(id);
    const mpi::Communicator& comm = run_.definitions.communicators.all[id];
    for (int32_t slot = 0; is_new && slot < std::ssize(comm.members); ++slot)
      places->second[comm.members[slot]] =
          slot < comm.sizes[0] ? Place{slot} : Place{slot - comm.sizes[0], true};
    return places->second[run_.trace.threads[thread].process];
  }

 private:
  const mpi::Run& run_;
  absl::flat_hash_map<mpi::CommId, absl::flat_hash_map<uint32_t, Place>> places_;
};

}  // namespace weft
