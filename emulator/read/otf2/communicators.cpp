#include "emulator/read/otf2/communicators.hpp"

#include <algorithm>

namespace weft::otf2 {

std::vector<RankCommunicators> RankCommunicators::of_all(const Definitions& definitions) {
  const size_t size = definitions.ranks.size();
  std::vector<RankCommunicators> all(size + 1);
  bool has_world = false;
  for (const auto& [id, comm] : definitions.communicators) {
    const bool is_inter = comm.groups[1] != undefined;
    const std::array groups = {&definitions.groups.at(comm.groups[0]),
                               &definitions.groups.at(comm.groups[is_inter ? 1 : 0])};
    uint64_t handle = ImportedThread::self + 1 + id;
    if (comm.name == "MPI_COMM_WORLD" && groups[0]->ranks.size() == size &&
        std::ranges::is_sorted(groups[0]->ranks) && !std::exchange(has_world, true))
      handle = ImportedThread::world;
    for (size_t rank = 0; groups[0]->is_self && rank < size; ++rank)
      all[rank].seats_[id] = {ImportedThread::self, 0, groups[0], groups[0], &comm.name};
    for (size_t side = 0; side < (is_inter ? 2 : 1); ++side) {
      for (int32_t place = 0; const uint64_t rank : groups[side]->ranks) {
        if (rank < size)
          all[rank].seats_[id] = {handle,           place,      groups[side],
                                  groups[1 - side], &comm.name, side == 1};
        ++place;
      }
    }
  }
  return all;
}

void RankCommunicators::define(ImportedThread& thread) const {
  for (const auto& [id, seat] : seats_) {
    if (seat.handle <= ImportedThread::self) continue;
    const bool is_inter = seat.own != seat.peers;
    // In place of the members' hashes, the group that comes first has the lower number.
    const uint64_t first = uint64_t{id} + 1, second = is_inter ? first + 1 : 0;
    thread.add(
        thread.time(),
        event::CommOfGroup{seat.handle, 0, seat.rank, static_cast<int32_t>(seat.own->ranks.size()),
                           is_inter ? static_cast<int32_t>(seat.peers->ranks.size()) : 0, id,
                           seat.is_second ? second : first, seat.is_second ? first : second});
    if (!seat.name->empty()) thread.add(thread.time(), event::CommName{seat.handle}, *seat.name);
  }
}

uint64_t RankCommunicators::handle_of(uint32_t id) const {
  const auto seat = seats_.find(id);
  return seat != seats_.end() ? seat->second.handle : 0;
}

int32_t RankCommunicators::peer_of(uint32_t id, uint32_t named) const {
  const auto seat = seats_.find(id);
  const auto peer = static_cast<int32_t>(named);
  return peer >= 0 && seat != seats_.end() && seat->second.peers->names_world_ranks
             ? peer_of_world_rank(id, named)
             : peer;
}

int32_t RankCommunicators::peer_of_world_rank(uint32_t id, uint64_t rank) const {
  const auto seat = seats_.find(id);
  if (seat == seats_.end()) return mpi::no_peer;
  if (seat->second.peers->is_self) return 0;
  const std::vector<uint64_t>& ranks = seat->second.peers->ranks;
  if (rank < ranks.size() && ranks[rank] == rank) return static_cast<int32_t>(rank);
  const auto found = std::ranges::find(ranks, rank);
  return found != ranks.end() ? static_cast<int32_t>(found - ranks.begin()) : mpi::no_peer;
}

}  // namespace weft::otf2
