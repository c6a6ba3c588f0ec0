// The special values of facts and definitions, the same whichever MPI was traced.
#pragma once

#include <cstdint>

namespace weft::mpi {

constexpr int32_t any_peer = -1, any_tag = -1;
constexpr int32_t null_peer = -2;
constexpr int32_t no_peer = -3;    // The call has no root or target.
constexpr int32_t root_here = -4;  // MPI_ROOT, on an intercommunicator.

// In place of an error code: the call was left by an exception or a jump.
constexpr int32_t abandoned = -1;

// In place of a status's bytes.
constexpr int64_t cancelled = -1, unknown_bytes = -2;

// What a handle stands for. A reduction is an MPI_Op.
enum class Object : uint8_t { communicator, datatype, group, reduction, window, file };

// Of an Amount, or of Shares.
enum class Direction : uint8_t { out, in, both, target };

enum class ThreadLevel : uint8_t { single, funneled, serialized, multiple };

// An odd number that looks random. A count that is sent weighs the product of its sender's and its
// receiver's, and so the sums of what all ranks send and expect are equal only if each count is.
constexpr uint64_t weight_of(int32_t rank, bool is_sender) {
  uint64_t mixed = (2 * static_cast<uint64_t>(rank) + (is_sender ? 2 : 1)) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 32) * 0xbf58476d1ce4e5b9;
  return (mixed ^ mixed >> 29) | 1;
}

// How the leader of a CommBridge found the other side, and what its `via` holds.
enum class Link : int32_t {
  not_leader,
  peer,     // The peer communicator.
  accept,   // A hash of the port.
  connect,  // The same.
  spawn,
};

}  // namespace weft::mpi
