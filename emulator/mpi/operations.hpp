// Groups the members' collective calls into operations.
#pragma once

#include "emulator/mpi/calls.hpp"
#include "emulator/trace/share.hpp"

namespace weft::mpi {

// Whether the two calls can be parts of one operation.
bool agree(const Participant& a, const Participant& b, bool is_inter);

class Operations {
 public:
  Operations(const Trace& trace, const Share& share, const Communicators& communicators,
             Listener& listener, Anomalies& anomalies)
      : trace_(trace),
        share_(share),
        communicators_(communicators),
        listener_(listener),
        anomalies_(anomalies) {}

  // Members make their collective calls on a communicator in one order, so a count names each.
  uint64_t next_number(const Membership& member) {
    const auto [count, is_new] = numbers_.try_emplace({member.comm, member.slot});
    if (is_new) count->second = communicators_.dropped.count_of(member.comm, 0, member.slot);
    return ++count->second;
  }
  void take_back_number(const Membership& member) { --numbers_[{member.comm, member.slot}]; }
  void forget(Seat left) { numbers_.erase({left.comm, left.slot}); }

  void add(uint64_t start, const Participant& participant);
  // It has no more events, so no operation is kept open for it.
  void lose(ProcessId process) { gone_.insert(process); }
  // The workers take turns in putting the operations together.
  void settle(Workers& workers);
  // The same, and then reports the operations that not all members finished.
  void finish(Workers& workers);

  // Those that some members have finished.
  const auto& open() const { return open_; }
  uint64_t count(Workers& workers) const { return workers.sum(count_); }

 private:
  using Key = std::tuple<CommId, uint64_t, uint64_t>;
  struct Arrival {
    uint64_t start;
    Participant participant;
  };

  void take(uint64_t start, const Participant& participant);
  bool lacks_only_the_gone(const Operation& operation) const;
  void give_up(bool all);

  const Trace& trace_;
  const Share& share_;
  const Communicators& communicators_;
  Listener& listener_;
  Anomalies& anomalies_;
  absl::flat_hash_map<std::pair<CommId, int32_t>, uint64_t> numbers_;
  std::map<Key, Operation> open_;
  Mail<Arrival> mail_;
  std::set<ProcessId> gone_;
  uint64_t count_ = 0;
};

}  // namespace weft::mpi
