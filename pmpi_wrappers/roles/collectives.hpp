// The roles of collective calls. Sizes come only from the arguments that matter on this rank: MPI
// ignores the others, and programs pass rubbish in them.
#pragma once

#include <memory>

#include "pmpi_wrappers/roles/facts.hpp"

namespace weft::pmpi::WEFT_ABI {

// This process's place in a communicator.
struct Place {
  explicit Place(MPI_Comm comm);

  // How many processes it exchanges data with.
  int peers() const { return is_inter() ? remote_size : size; }
  bool is_inter() const { return remote_size > 0; }
  bool is_root(int root) const { return root == (is_inter() ? MPI_ROOT : rank); }
  // The other members of the root's group take no part on an intercommunicator.
  bool is_leaf(int root) const { return !is_inter() || root >= 0; }

  int rank = 0, size = 0, remote_size = 0;
};

// A process's neighbours in a topology.
struct Neighbourhood {
  explicit Neighbourhood(MPI_Comm comm);
  // A Cartesian grid has two places a dimension, which are empty at its edges.
  bool is_there(int place) const;
  // Returns the ranks of the sources and then of the destinations, or null for lack of memory.
  std::unique_ptr<int[]> record() const;

  MPI_Comm comm;
  int topology = MPI_UNDEFINED;
  int sources = 0, destinations = 0;
};

inline Done Collective(MPI_Comm comm) {
  append_fact(event::Collective{id_of(comm), mpi::no_peer});
  return {};
}

inline Done Collective(MPI_Comm comm, int root) {
  append_fact(event::Collective{id_of(comm), peer_of(root)});
  return {};
}

template <class Measure>
auto Measured(Done /*entry*/, Measure measure) {
  return OnSuccess{[=] { append_fact(event::Transfer(measure())); }};
}

// As Extrae counts them, a broadcast's root only sends and a reduction's root only receives.
inline auto Bcast(int64_t count, MPI_Datatype type, int root, MPI_Comm comm) {
  return Measured(Collective(comm, root), [=] {
    const Place here(comm);
    if (here.is_root(root)) return event::Transfer{Data{count, type}.bytes_for(0), 0};
    return event::Transfer{0, here.is_leaf(root) ? Data{count, type}.bytes_for(0) : 0};
  });
}

inline auto Reduce(int64_t count, MPI_Datatype type, int root, MPI_Comm comm) {
  return Measured(Collective(comm, root), [=] {
    const Place here(comm);
    if (here.is_root(root)) return event::Transfer{0, Data{count, type}.bytes_for(0)};
    return event::Transfer{here.is_leaf(root) ? Data{count, type}.bytes_for(0) : 0, 0};
  });
}

inline auto Allreduce(int64_t count, MPI_Datatype type, MPI_Comm comm) {
  return Measured(Collective(comm), [=] {
    const int64_t bytes = Data{count, type}.bytes_for(0);
    return event::Transfer{bytes, bytes};
  });
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): MPI's marker is a small number.
inline bool is_in_place(const void* buffer) { return buffer == MPI_IN_PLACE; }

// The bytes of a leaf's own piece, and of all pieces at the root. A piece in place counts too.
std::pair<int64_t, int64_t> piece_and_whole(const void* buffer, auto piece, auto whole, int root,
                                            MPI_Comm comm) {
  const Place here(comm);
  const int64_t own = !here.is_leaf(root)                         ? 0
                      : here.is_root(root) && is_in_place(buffer) ? whole.bytes_for(here.rank)
                                                                  : piece.bytes_for(0);
  return {own, here.is_root(root) ? whole.bytes_for_all(here.peers()) : 0};
}

auto Gather(const void* send_buffer, auto send, auto receive, int root, MPI_Comm comm) {
  return Measured(Collective(comm, root), [=] {
    const auto [piece, whole] = piece_and_whole(send_buffer, send, receive, root, comm);
    return event::Transfer{piece, whole};
  });
}

auto Scatter(auto send, const void* receive_buffer, auto receive, int root, MPI_Comm comm) {
  return Measured(Collective(comm, root), [=] {
    const auto [piece, whole] = piece_and_whole(receive_buffer, receive, send, root, comm);
    return event::Transfer{whole, piece};
  });
}

auto Allgather(const void* send_buffer, auto send, auto receive, MPI_Comm comm) {
  return Measured(Collective(comm), [=] {
    const Place here(comm);
    return event::Transfer{
        is_in_place(send_buffer) ? receive.bytes_for(here.rank) : send.bytes_for(0),
        receive.bytes_for_all(here.peers())};
  });
}

auto Alltoall(const void* send_buffer, auto send, auto receive, MPI_Comm comm) {
  return Measured(Collective(comm), [=] {
    const int peers = Place(comm).peers();
    const int64_t received = receive.bytes_for_all(peers);
    return event::Transfer{is_in_place(send_buffer) ? received : send.bytes_for_all(peers),
                           received};
  });
}

auto ReduceScatter(auto receive, MPI_Comm comm) {
  return Measured(Collective(comm), [=] {
    const Place here(comm);
    return event::Transfer{receive.bytes_for_all(here.size), receive.bytes_for(here.rank)};
  });
}

auto Neighbours(bool sends_one_each, auto send, auto receive, MPI_Comm comm) {
  return Measured(Collective(comm), [=] {
    const Neighbourhood around(comm);
    int64_t sent = 0, received = 0;
    for (int i = 0; i < around.destinations && (sends_one_each || sent == 0); ++i) {
      if (around.is_there(i)) sent += send.bytes_for(i);
    }
    for (int i = 0; i < around.sources; ++i) {
      if (around.is_there(i)) received += receive.bytes_for(i);
    }
    return event::Transfer{sent, received};
  });
}

}  // namespace weft::pmpi::WEFT_ABI
