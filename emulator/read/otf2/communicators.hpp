// An archive's communicators as one rank sees them.
#pragma once

#include "emulator/read/imported_thread.hpp"
#include "emulator/read/otf2/records.hpp"

namespace weft::otf2 {

class RankCommunicators {
 public:
  // One for each rank, and a last one without any.
  static std::vector<RankCommunicators> of_all(const Definitions& definitions);

  void define(ImportedThread& thread) const;
  // 0 for one that is not this rank's.
  uint64_t handle_of(uint32_t id) const;
  // In the group that the rank's messages go to; of a rank as an event names it.
  int32_t peer_of(uint32_t id, uint32_t named) const;
  int32_t peer_of_world_rank(uint32_t id, uint64_t rank) const;

 private:
  struct Seat {
    uint64_t handle;
    int32_t rank;
    const Group *own, *peers;
    const std::string* name;
    bool is_second;  // Of an intercommunicator's groups.
  };
  std::map<uint32_t, Seat> seats_;
};

}  // namespace weft::otf2
