// Groups the members' collective calls into operations.
#pragma once

#include "emulator/mpi/calls.hpp"

namespace weft::mpi {

// Whether the two calls can be parts of one operation.
bool agree(const Participant& a, const Participant& b, bool is_inter);

class Operations {
 public:
  Operations(const Trace& trace, const Communicators& communicators, Listener& listener,
             Anomalies& anomalies)
      : trace_(trace),
        communicators_(communicators),
        listener_(listener),
        anomalies_(anomalies),
        mail_(*trace.workers) {}

  // Members make their collective calls on a communicator in one order, so a count names each.
  uint64_t next_number(const Membership& member) { return ++numbers_[{member.comm, member.slot}]; }
  void take_back_number(const Membership& member) { --numbers_[{member.comm, member.slot}]; }

  void add(uint64_t start, const Participant& participant);
  // An exchange. The workers take turns in putting the operations together.
  void settle();
  // The same, and then reports the operations that not all members finished.
  void finish();

  // Those that some members have finished.
  const auto& open() const { return open_; }
  uint64_t count() const { return trace_.workers->sum(count_); }  // An exchange.

 private:
  using Key = std::tuple<CommId, uint64_t, uint64_t>;
  struct Part {
    uint64_t start;
    Participant participant;
  };

  void take(uint64_t start, const Participant& participant);

  const Trace& trace_;
  const Communicators& communicators_;
  Listener& listener_;
  Anomalies& anomalies_;
  absl::flat_hash_map<std::pair<CommId, int32_t>, uint64_t> numbers_;
  std::map<Key, Operation> open_;
  Mail<Part> mail_;
  uint64_t count_ = 0;
};

}  // namespace weft::mpi
