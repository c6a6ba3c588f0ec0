// The one rule of who waits for whom. Wait states, inspect, the replay and the clock fit follow it.
#pragma once

#include <array>
#include <string_view>

#include "emulator/mpi/calls.hpp"

namespace weft::mpi {

// The other end of a message, or members of a collective.
enum class Whom : uint8_t {
  nobody,
  peer,
  root,
  lower,      // The ranks up to its own.
  group,      // All ranks; of an intercommunicator, the remote ones.
  gathering,  // The same for the root, and nobody for the others.
  everyone,   // Both groups.
};

// A kind of wait: its key in JSON, its title, the Flow that has it, and Whom that needs. A late
// member is one that a collective does not need, but that MPI's algorithm may.
#define WEFT_WAIT_KINDS(ROW)                                             \
  ROW(late_sender, "late sender", in, peer)                              \
  ROW(late_receiver, "late receiver", out, peer)                         \
  ROW(wait_at_barrier, "wait at barrier", barrier, group)                \
  ROW(wait_at_nxn, "wait at N x N", all_to_all, group)                   \
  ROW(late_broadcast, "late broadcast", from_root, root)                 \
  ROW(early_reduce, "early reduce", to_root, gathering)                  \
  ROW(early_scan, "early scan", prefix, lower)                           \
  ROW(late_member, "late member", neighbours, nobody)                    \
  ROW(late_neighbour, "late neighbour", neighbour, peer)                 \
  ROW(wait_at_create, "wait at window creation", window_creation, group) \
  ROW(wait_at_free, "wait at window freeing", window_freeing, group)     \
  ROW(wait_at_fence, "wait at fence", fence, group)                      \
  ROW(late_post, "late post", post, peer)                                \
  ROW(early_wait, "early wait", complete, peer)                          \
  ROW(lock_contention, "lock contention", lock, peer)                    \
  ROW(wait_for_progress, "wait for progress", progress, peer)            \
  ROW(wait_at_io, "wait at collective I/O", file, group)                 \
  ROW(omp_barrier, "OpenMP barrier", team, peer)                         \
  ROW(omp_lock, "OpenMP lock", mutex, peer)

#define WEFT_ROW(name, ...) name,
enum class WaitKind : uint8_t { WEFT_WAIT_KINDS(WEFT_ROW) };
#undef WEFT_ROW
struct WaitKindSpec {
  std::string_view name, title;
  Flow flow;
  Whom whom;
};
#define WEFT_ROW(name, title, flow, whom) WaitKindSpec{#name, title, Flow::flow, Whom::whom},
inline constexpr std::array wait_kinds = {WEFT_WAIT_KINDS(WEFT_ROW)};
#undef WEFT_ROW

// The size up to which a standard send is known to end without its receiver.
struct EagerLimit {
  static constexpr int64_t lowest = 256, highest = 256 << 10;  // Of the usual MPIs and networks.
  int64_t bytes = lowest;

  // A send has ended before its receive was posted.
  void raise(SendMode mode, int64_t sent) {
    if (mode == SendMode::standard) bytes = std::max(bytes, sent);
  }
};

// How sure it is that the waiter cannot end before the awaited have begun.
enum class Strength : uint8_t {
  unknown,   // The trace does not show whom it needs.
  possible,  // MPI may wait, and mostly does not.
  likely,    // It may go on, and has not been seen to.
  certain,   // No MPI in use goes on.
  required,  // By the standard. For a gathering: of the members that send data.
};

// One process's part in a message or a collective.
struct Part {
  Flow flow;
  int64_t bytes = 0;  // Of a collective: those that it sends or receives, whichever are more.
  SendMode mode = SendMode::standard;
  // Of a collective.
  int32_t slot = 0, root = no_peer;  // The root is as the call names it.
  bool is_root = false, has_one_count = false, receives = false;
  std::array<int32_t, 2> group_sizes{};

  static Part of_collective(Function function, const Details& details,
                            std::array<int32_t, 2> group_sizes);
};

// The part waits for others.
struct Edge {
  WaitKind kind{};
  Whom whom = Whom::nobody;
  Strength strength{};
  // The slots that those members are among, from the first up to and without the last.
  int32_t first = 0, last = 0;
  // That they have begun is not enough: the data move only while they are in an MPI call.
  bool needs_progress = false;

  explicit operator bool() const { return whom != Whom::nobody; }
};

struct Edges {
  Edge needed;  // By the meaning of the operation.
  Edge held;    // Beyond that, by a collective's tree or rendezvous.
};

Edges edges_of(const Part& part, EagerLimit limit = {});

}  // namespace weft::mpi
