// What a job has begun and not ended, at one moment.
#pragma once

#include "emulator/mpi/calls.hpp"

namespace weft::mpi {

// A send or a receive that has no partner yet.
struct PendingHalf {
  uint64_t serial;
  Envelope envelope;
  Half half;
  bool is_send;
  bool is_cancelling;
};

// One thing that a call or a request does.
struct PendingPart {
  enum class Kind : uint8_t { send, receive, probe, collective };
  Kind kind;
  Call posted;
  Envelope envelope;    // Of a collective, only the communicator and its own slot, as the source.
  uint64_t serial = 0;  // Its PendingHalf's, if it still has one.
  TypeId datatype = 0;
  int64_t count = 0;
  Details details;
  uint64_t start = 0;  // As in an Operation.
};

struct PendingCall {
  Call call;
  std::vector<PendingPart> parts;  // Its own, and those of the requests that it waits for.
  bool awaits_unknown = false;     // Also a request of another kind, such as a file's.
};

struct Pending {
  std::vector<std::optional<PendingCall>> calls;   // The innermost, by thread.
  std::vector<std::vector<PendingPart>> requests;  // The active ones, by process.
  std::vector<PendingHalf> halves;
  std::vector<Operation> operations;  // With the members that have finished them.
};

}  // namespace weft::mpi
