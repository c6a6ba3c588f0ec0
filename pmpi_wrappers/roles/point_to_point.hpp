// The roles of sends, receives and probes. Envelopes go in before the call, so that a rank that
// never returns still shows what it waits for.
#pragma once

#include "pmpi_wrappers/roles/facts.hpp"

namespace weft::pmpi::WEFT_ABI {

Done Send(auto& out, int64_t count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
  out.add(event::Send{id_of(comm), id_of(type), count, peer_of(peer), tag_of(tag)});
  return {};
}

Done Receive(auto& out, int64_t count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
  out.add(event::Receive{id_of(comm), id_of(type), count, peer_of(peer), tag_of(tag)});
  return {};
}

// MPICH leaves an earlier request's values in the status of an MPI_Isendrecv.
Done BlankStatusInMpich(auto& out) {
  if (is_mpich()) out.add(event::BlankStatus{});
  return {};
}

Done Partitions(auto& out, int partitions) {
  out.add(event::Partitions{partitions});
  return {};
}

Done Ready(auto& out, int partitions, MPI_Request request) {
  out.add(event::Ready{id_of(request), partitions});
  return {};
}

Done Probe(auto& out, int peer, int tag, MPI_Comm comm) {
  out.add(event::Probe{id_of(comm), peer_of(peer), tag_of(tag)});
  return {};
}

inline auto Matched(const MPI_Message* message) {
  return OnSuccess{[=](auto& out) { out.add(event::Matched{id_of(*message)}); }};
}

Done ReceiveMatched(auto& out, int64_t count, MPI_Datatype type, const MPI_Message* message) {
  if (message != nullptr) out.add(event::ReceiveMatched{id_of(*message), id_of(type), count});
  return {};
}

class Status {
 public:
  Status(Stack& stack, MPI_Status*& status) : status_(status, stack) {}
  void after(auto& out, int result) const {
    if (has_received(result)) out.add(status_of(*status_, result));
  }

 private:
  OwnStatus status_;
};

// A poll that finds nothing records no fact.
class PollProbe {
 public:
  PollProbe(Stack& stack, int peer, int tag, MPI_Comm comm, const int* found,
            const MPI_Message* message, MPI_Status*& status)
      : peer_(peer),
        tag_(tag),
        comm_(comm),
        found_(found),
        message_(message),
        status_(status, stack) {}

  void after(auto& out, int result) const {
    if (__builtin_expect(result != MPI_SUCCESS || *found_ == 0, 1)) return;
    Probe(out, peer_, tag_, comm_);
    if (message_ != nullptr) Matched(message_).after(out, result);
    out.add(status_of(*status_, result));
  }

 private:
  int peer_, tag_;
  MPI_Comm comm_;
  const int* found_;
  const MPI_Message* message_;
  OwnStatus status_;
};

inline auto Flag(const int* flag) {
  return OnSuccess{[=](auto& out) {
    if (*flag != 0) out.add(event::Succeeded{});
  }};
}

}  // namespace weft::pmpi::WEFT_ABI
