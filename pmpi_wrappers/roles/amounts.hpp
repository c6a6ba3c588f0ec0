// The roles that record the counts and datatypes of collectives, for their members to be compared.
// They go in before the call, which may never return if they differ.
#pragma once

#include <functional>
#include <utility>

#include "pmpi_wrappers/roles/collectives.hpp"
#include "pmpi_wrappers/roles/handles.hpp"

namespace weft::pmpi::WEFT_ABI {

using mpi::Direction;

inline void note_amount(Direction direction, int64_t count, MPI_Datatype type) {
  append_fact(event::Amount{id_of(type), count, static_cast<uint32_t>(direction)});
}

inline Done Operator(MPI_Op reduction) {
  append_fact(event::Operator{id_of(reduction)});
  return {};
}

// Of a function that has one count for both directions.
inline Done Amount(int64_t count, MPI_Datatype type) {
  note_amount(Direction::both, count, type);
  return {};
}

// A side that is in place is left out.
inline Done Amounts(const void* send_buffer, int64_t send_count, MPI_Datatype send_type,
                    const void* receive_buffer, int64_t receive_count, MPI_Datatype receive_type) {
  if (!is_in_place(send_buffer)) note_amount(Direction::out, send_count, send_type);
  if (!is_in_place(receive_buffer)) note_amount(Direction::in, receive_count, receive_type);
  return {};
}

// A count for each peer would make a trace grow with the square of the ranks, so they are summed.
// `peer_at` gives the rank at each place of the arrays, or a negative number for none.
void note_shares(Direction direction, auto data, int places, auto peer_at) {
  if (places > 0 && data.lacks_an_array()) return;
  const event::Shares none{.direction = static_cast<uint32_t>(direction)};
  event::Shares sum = none;
  for (int place = 0; place < places; ++place) {
    const int peer = peer_at(place);
    const int64_t count = peer >= 0 ? data.count_for(place) : 0;
    if (count < 0) return note_amount(direction, count, data.type_for(place));
    if (count == 0) continue;
    const uint64_t type = id_of(data.type_for(place));
    if (sum.count != 0 && type != sum.datatype) append_fact(std::exchange(sum, none));
    sum.datatype = type;
    sum.count += count;
    sum.by_rank += static_cast<uint64_t>(count) * peer;
    sum.by_weight += count * mpi::weight_of(peer, direction == Direction::in);
  }
  append_fact(sum);
}

// Between the root and the others; `inward` is the direction of the root's data.
auto RootedShares(Direction inward, const void* piece_buffer, auto piece, auto whole, int root,
                  MPI_Comm comm) {
  return as_early_as_is_safe(comm, [=] {
    const Place here(comm);
    const bool keeps_own = here.is_root(root) && is_in_place(piece_buffer);
    note_shares(inward == Direction::in ? Direction::out : Direction::in, piece,
                here.is_leaf(root) && !keeps_own ? 1 : 0, [=](int /*place*/) { return root; });
    note_shares(inward, whole, here.is_root(root) ? here.peers() : 0,
                [&](int place) { return keeps_own && place == here.rank ? -1 : place; });
  });
}

auto AllgatherShares(const void* send_buffer, auto send, auto receive, MPI_Comm comm) {
  return as_early_as_is_safe(comm, [=] {
    const Place here(comm);
    if (receive.lacks_an_array() || (is_in_place(send_buffer) && here.is_inter())) return;
    note_shares(Direction::out, is_in_place(send_buffer) ? receive.only(here.rank) : send.only(0),
                here.peers(), std::identity());
    note_shares(Direction::in, receive, here.peers(), std::identity());
  });
}

auto AlltoallShares(const void* send_buffer, auto send, auto receive, MPI_Comm comm) {
  return as_early_as_is_safe(comm, [=] {
    const int peers = Place(comm).peers();
    note_shares(Direction::out, is_in_place(send_buffer) ? receive : send, peers, std::identity());
    note_shares(Direction::in, receive, peers, std::identity());
  });
}

// The two groups of an intercommunicator may divide the result differently.
auto ReduceScatterShares(auto receive, MPI_Comm comm) {
  return as_early_as_is_safe(comm, [=] {
    const Place here(comm);
    if (here.is_inter() || receive.lacks_an_array()) return;
    note_shares(Direction::out, receive, here.size, std::identity());
    note_shares(Direction::in, receive.only(here.rank), here.size, std::identity());
  });
}

auto NeighbourShares(auto send, auto receive, MPI_Comm comm) {
  return as_early_as_is_safe(comm, [=] {
    const Neighbourhood around(comm);
    const std::unique_ptr<int[]> ranks = around.record();
    if (ranks == nullptr) return;
    note_shares(Direction::out, send, around.destinations,
                [&](int place) { return ranks[around.sources + place]; });
    note_shares(Direction::in, receive, around.sources, [&](int place) { return ranks[place]; });
  });
}

}  // namespace weft::pmpi::WEFT_ABI
