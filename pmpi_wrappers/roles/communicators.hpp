// The roles of calls that make communicators. Each records only what this process knows by itself;
// the emulator works out which communicators are one.
#pragma once

#include "pmpi_wrappers/roles/collectives.hpp"
#include "pmpi_wrappers/roles/handles.hpp"
#include "tracer/record/recorder.hpp"

namespace weft::pmpi::WEFT_ABI {

void define_world();
void define_part(MPI_Comm parent, MPI_Comm part);
// Both record the members, and return a hash of them.
uint64_t record_members(MPI_Group group, MPI_Comm parent);
uint64_t record_members_in_job(MPI_Group group);
void define_of_group(MPI_Comm parent, uint64_t members, int tag, MPI_Comm made);
void define_of_session_groups(MPI_Group group, uint64_t members, const char* tag, MPI_Comm made);
void define_bridge(MPI_Comm local, int leader, MPI_Comm made, event::CommBridge link);
event::CommBridge link_by_port(mpi::Link link, const char* port);
event::CommBridge link_by_socket(int socket);

// The handle of an MPI_Comm_idup is set at once, but may not be queried until it completes.
inline auto Duplicate(MPI_Comm parent, const MPI_Comm* copy) {
  return OnSuccess{[=] { record::append(event::CommCopy{id_of(*copy), id_of(parent)}); }};
}

inline Done Colour(int colour) {
  if (colour < 0 && colour != MPI_UNDEFINED) append_fact(event::Negative{colour, 0});
  return {};
}

inline auto Dimensions(int count, const int* sizes) {
  return OnSuccess{[=] {
    for (int i = 0; i < count; ++i) {
      if (sizes[i] < 0) append_fact(event::Negative{sizes[i], 1});
    }
  }};
}

inline auto Divide(MPI_Comm parent, const MPI_Comm* part) {
  return OnSuccess{[=] { define_part(parent, *part); }};
}

// The members go in before the call where that is safe; see handles.hpp.
inline auto OfGroup(MPI_Comm parent, MPI_Group group, int tag, const MPI_Comm* made) {
  const bool is_early = live_handles.has(mpi::Object::communicator, parent) &&
                        live_handles.has(mpi::Object::group, group);
  return OnSuccess{[=, members = is_early ? record_members(group, parent) : 0] {
    if (*made != MPI_COMM_NULL)
      define_of_group(parent, is_early ? members : record_members(group, parent), tag, *made);
  }};
}

inline auto OfSessionGroups(MPI_Group group, const char* tag, const MPI_Comm* made) {
  const bool is_early = live_handles.has(mpi::Object::group, group);
  return OnSuccess{[=, members = is_early ? record_members_in_job(group) : 0] {
    if (*made != MPI_COMM_NULL)
      define_of_session_groups(group, is_early ? members : record_members_in_job(group), tag,
                               *made);
  }};
}

inline auto BridgeByPeer(MPI_Comm local, int leader, MPI_Comm peer, int remote_leader, int tag,
                         const MPI_Comm* made) {
  append_fact(event::Leaders{id_of(peer), leader, remote_leader, tag});
  return OnSuccess{[=] {
    define_bridge(local, leader, *made,
                  {.link = static_cast<int32_t>(mpi::Link::peer),
                   .via = id_of(peer),
                   .remote_leader = remote_leader,
                   .tag = tag});
  }};
}

inline auto BridgeByPort(mpi::Link link, const char* port, int root, MPI_Comm local,
                         const MPI_Comm* made) {
  return OnSuccess{[=] {
    define_bridge(local, root, *made, link_by_port(link, Place(local).rank == root ? port : ""));
  }};
}

inline auto BridgeBySocket(int socket, const MPI_Comm* made) {
  return OnSuccess{[=] { define_bridge(MPI_COMM_SELF, 0, *made, link_by_socket(socket)); }};
}

inline auto Spawn(int root, MPI_Comm local, const MPI_Comm* made) {
  record::expect_descendants();
  record::append(event::Spawning{});
  return OnSuccess{
      [=] { define_bridge(local, root, *made, {.link = static_cast<int32_t>(mpi::Link::spawn)}); }};
}

inline auto FreeComm(const MPI_Comm* comm) {
  const uint64_t handle = comm != nullptr ? id_of(*comm) : 0;
  record::append(event::CommFree{handle, 0});
  return OnSuccess{[=] { record::append(event::CommFree{handle, 1}); }};
}

}  // namespace weft::pmpi::WEFT_ABI
