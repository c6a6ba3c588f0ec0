// The roles of sends, receives and probes. Envelopes go in before the call, so that a rank that
// never returns still shows what it waits for.
#pragma once

#include "pmpi_wrappers/roles/facts.hpp"

namespace weft::pmpi::WEFT_ABI {

[[gnu::always_inline]] inline Done Send(int64_t count, MPI_Datatype type, int peer, int tag,
                                        MPI_Comm comm) {
  append_fact(event::Send{id_of(comm), id_of(type), count, peer_of(peer), tag});
  return {};
}

[[gnu::always_inline]] inline Done Receive(int64_t count, MPI_Datatype type, int peer, int tag,
                                           MPI_Comm comm) {
  append_fact(event::Receive{id_of(comm), id_of(type), count, peer_of(peer), tag});
  return {};
}

inline Done Partitions(int partitions) {
  append_fact(event::Partitions{partitions});
  return {};
}

inline Done Probe(int peer, int tag, MPI_Comm comm) {
  append_fact(event::Probe{id_of(comm), peer_of(peer), tag});
  return {};
}

inline auto Matched(const MPI_Message* message) {
  return OnSuccess{[=] { append_fact(event::Matched{id_of(*message)}); }};
}

inline Done ReceiveMatched(int64_t count, MPI_Datatype type, const MPI_Message* message) {
  if (message != nullptr) append_fact(event::ReceiveMatched{id_of(*message), id_of(type), count});
  return {};
}

class Status {
 public:
  explicit Status(MPI_Status*& status) : status_(status) {}
  void after(int result) const {
    if (has_received(result)) append_fact(status_of(*status_, result));
  }

 private:
  OwnStatus status_;
};

// A poll that finds nothing records no fact.
class PollProbe {
 public:
  PollProbe(int peer, int tag, MPI_Comm comm, const int* found, const MPI_Message* message,
            MPI_Status*& status)
      : peer_(peer), tag_(tag), comm_(comm), found_(found), message_(message), status_(status) {}

  [[gnu::always_inline]] void after(int result) const {
    if (__builtin_expect(result != MPI_SUCCESS || *found_ == 0, 1)) return;
    Probe(peer_, tag_, comm_);
    if (message_ != nullptr) Matched(message_).after(result);
    append_fact(status_of(*status_, result));
  }

 private:
  int peer_, tag_;
  MPI_Comm comm_;
  const int* found_;
  const MPI_Message* message_;
  OwnStatus status_;
};

inline auto Flag(const int* flag) {
  return OnSuccess{[=] {
    if (*flag != 0) append_fact(event::Succeeded{});
  }};
}

}  // namespace weft::pmpi::WEFT_ABI
