// What a job has begun and not ended, at one moment.
#pragma once

#include <absl/container/flat_hash_set.h>

#include "emulator/mpi/epochs.hpp"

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
  // Of a neighbourhood collective, if they are known. With each, whether it is a source.
  std::vector<std::pair<bool, ProcessId>> neighbours;
};

struct PendingCall : DescribedCall {
  std::vector<PendingPart> parts;      // Its own, and those of the requests that it waits for.
  bool awaits_unknown = false;         // Also a request of another kind, such as a file's.
  std::optional<DescribedCall> outer;  // The call whose callback has made this one.
};

// Requests that the program has neither completed nor freed.
struct OpenRequests {
  std::vector<Call> makers;  // Several if MPI gave one handle to all of theirs.
  uint64_t count = 1;
  bool is_active = true;
  bool is_followed = true;  // It has parts, or none to wait for.
};

struct Pending {
  std::vector<std::optional<PendingCall>> calls;   // The innermost, by thread.
  std::vector<std::vector<PendingPart>> requests;  // The active ones, by process.
  std::vector<PendingHalf> halves;
  std::vector<Operation> operations;  // With the members that have finished them.
  std::vector<std::vector<OpenRequests>> open_requests;  // By process.
  // By their serials: the receives that a matched probe has begun and no call has gone on with, and
  // the partitioned sends that are not all ready.
  absl::flat_hash_set<uint64_t> only_probed, unready;
  std::map<uint32_t, std::map<ProcessId, const Epochs*>> windows;  // The model's own.
};

}  // namespace weft::mpi
