// What the MPI standard says of a function's way of waiting.
#pragma once

#include <string>

#include "tracer/events/mpi_functions.hpp"

namespace weft::mpi {

// Who needs whom in a collective operation.
enum class Flow : uint8_t { barrier, all_to_all, from_root, to_root, prefix, neighbours };

enum class SendMode : uint8_t { standard, synchronous, buffered };

struct Semantics {
  std::string operation;  // "Bcast" for MPI_Ibcast_c and MPI_Bcast_init too.
  Flow flow = Flow::all_to_all;
  SendMode send_mode = SendMode::standard;
  bool relays_whole = false;  // Each step of its tree carries all the data, and not a share.
  bool starts_mpi = false;
  bool communicates = false;     // It sends, receives, completes or is collective.
  bool waits_for_any = false;    // One of its requests is enough.
  bool returns_at_once = false;  // It starts an operation, or polls.

  // Whether a member of the collective operation needs nothing of the others.
  bool only_sends(bool is_root) const {
    return flow == Flow::from_root ? is_root : flow == Flow::to_root && !is_root;
  }
};

const Semantics& semantics_of(Function function);

}  // namespace weft::mpi
