// When messages and collective operations end on a machine, given when their parts start.
#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>

#include "emulator/analysis/replay/machine.hpp"
#include "emulator/analysis/replay/program.hpp"
#include "emulator/mpi/run.hpp"

namespace weft::replay {

// A time, with the last piece of work that led to it.
struct Moment {
  double time = -1;
  uint64_t after = 0;  // See Observer::piece.
  bool is_known() const { return time >= 0; }
  Moment operator+(double delay) const { return {time + delay, after}; }
  bool operator<(const Moment& other) const { return time < other.time; }
};

class Network {
 public:
  Network(const mpi::Run& run, const Share& share, const Machine& machine,
          std::function<void(ActorId)> wake);

  // For `send`, `post` and `join`. With contention they must come in the order of their times.
  void start(ThreadId thread, const Op& op, Moment now);
  // For the ops that end those. If the time is not known yet, the actor is woken to ask again.
  Moment end(ActorId actor, const Op& op, Moment now);
  // Of the starts that concern other workers. False if no worker had any.
  bool exchange(Workers& workers);

 private:
  struct Message {
    Moment sent, posted, left, arrived;
    double bytes = 0;
    ThreadId from{}, to{};
    bool is_eager = false, is_buffered = false;
    int parts = 0;  // Of its two starts and two ends.
    absl::InlinedVector<ActorId, 2> waiters;
  };
  // Of some members of an operation.
  struct Joins {
    CommId comm{};
    uint64_t id = 0;
    Moment root;
    double bytes = 0;
    std::array<Moment, 2> last;  // By group.
    std::array<uint32_t, 2> counts{};
    uint32_t slot = UINT32_MAX;  // Of the one member, in a scan.
    void add(const Joins& more);
  };
  struct Operation {
    Joins joins;
    // Of a scan: when each slot joins; and for the first `scanned`, when all up to it have.
    std::vector<Moment> by_slot;
    uint32_t scanned = 0, ended = 0;
    std::vector<ActorId> waiters;
  };
  struct Start {
    ThreadId thread;
    Op op;
    Moment now;
  };
  // Where a communicator's members are.
  struct Spread {
    bool is_inside;
    uint32_t own_members;
    std::array<uint32_t, 2> traced;  // By group.
    std::vector<uint32_t> other_workers;
  };

  const Link& link_of(const Message& message) const {
    return nodes_[message.from] == nodes_[message.to] ? machine_.inside : machine_.between;
  }
  const Spread& spread_of(CommId comm);
  void start_message(ThreadId thread, const Op& op, Moment now, bool is_shared);
  void add_joins(const Joins& joins);
  double reserve_links(const Message& message, double time, double length);
  void transfer(Message& message);
  void join(const Op& op, Moment now);
  mpi::Edges edges_of(const Op& op) const;
  Moment end_operation(ActorId actor, const Op& op, Moment now);

  const mpi::Run& run_;
  const Share& share_;
  const Machine& machine_;
  mpi::EagerLimit eager_limit_;
  std::function<void(ActorId)> wake_;
  std::vector<uint32_t> nodes_;  // By thread.
  struct HashOfId {
    size_t operator()(uint64_t id) const { return std::rotl(id * 0x9e3779b97f4a7c15, 32); }
  };
  absl::node_hash_map<uint64_t, Message, HashOfId> messages_;  // Few at a time, and used again.
  absl::flat_hash_map<std::pair<CommId, uint64_t>, Operation> operations_;
  absl::node_hash_map<const mpi::Groups*, Spread> spreads_;
  Mail<Start> starts_;
  Mail<Joins> joins_;
  absl::flat_hash_map<std::tuple<CommId, uint64_t, uint32_t>, Joins> untold_;
  // When each link is free: by node or, inside a node, by process; and by direction.
  absl::flat_hash_map<std::tuple<bool, uint32_t, bool>, double> free_at_;
};

}  // namespace weft::replay
