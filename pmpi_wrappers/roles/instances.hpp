// The world model and the sessions that are open. Each has a group of all the job's processes,
// against which its other groups are told apart: objects of two must never meet in one query.
#pragma once

#include "pmpi_wrappers/roles/facts.hpp"

namespace weft::pmpi::WEFT_ABI {

// An instance is named by its session's handle, or by this.
constexpr uint64_t world_model = 0;

// Takes the group over. Returns whether no other instance is open.
bool open_instance(uint64_t instance, MPI_Group job);
// Frees its group. Returns whether it was the last one open.
bool close_instance(uint64_t instance);

// For the instance that a group or a communicator stems from; MPI_GROUP_NULL if that is not open.
MPI_Group job_group_for(uint64_t handle);

void note_session(uint64_t session, uint64_t handle);
void note_origin(uint64_t parent, uint64_t handle);

inline auto OfSession(MPI_Session session, const MPI_Group* made) {
  return OnSuccess{[=] { note_session(id_of(session), id_of(*made)); }};
}

auto Inherit(auto parent, const auto* made) {
  return OnSuccess{[=] { note_origin(id_of(parent), id_of(*made)); }};
}

}  // namespace weft::pmpi::WEFT_ABI
