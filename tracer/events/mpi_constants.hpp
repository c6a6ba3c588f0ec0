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

// How the leader of a CommBridge found the other side, and what its `via` holds.
enum class Link : int32_t {
  not_leader,
  peer,     // The peer communicator.
  accept,   // A hash of the port.
  connect,  // The same.
  spawn,
};

}  // namespace weft::mpi
