// Works out which processes' handles are the same communicator.
//
// MPI has the members of a communicator make collective calls in one order. So "the n-th made from
// that parent, with that leader" names a communicator on all its members, with no message and no
// clock. Communicators that have no common parent are named by their members or by their leaders'
// rendezvous.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <variant>

#include "emulator/mpi/communicators.hpp"
#include "tracer/events/payloads.hpp"

namespace weft::mpi {

class CommunicatorIdentity {
 public:
  CommunicatorIdentity(const Trace& trace, Anomalies& anomalies);

  // Takes every definition, in time order.
  void add(ThreadId thread, const Event& event);
  // Resolves what it can of those so far, and forgets what no later one needs.
  void settle();
  Communicators resolve() &&;

 private:
  enum class Origin : uint8_t { world, self, child, group, peers, port, spawn, alone };
  using Key = std::tuple<Origin, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t>;

  struct Named {
    uint64_t comm;
    std::string name;
  };
  struct Step {
    ThreadId thread;
    std::variant<event::World, event::CommCopy, event::CommPart, event::CommOfGroup,
                 event::CommBridge, event::CommParent, event::CommFree, Named, event::CommOrdinal,
                 event::MessageCount, event::CollectiveCount, event::CarriedCollective>
        what;
  };
  struct Member {
    std::deque<Step> steps;  // Yet to be taken.
    std::optional<event::CommParent> parent;
    std::optional<int64_t> first_time;
    CommHandles handles;
    absl::flat_hash_map<Key, uint64_t> made;  // How many it has made with each key so far.
    std::optional<uint64_t> ordinal;          // From a checkpoint, for the next.
  };
  struct Spawn {
    event::CommBridge* bridge;  // Its step waits until all jobs are known.
    int64_t begin, end;
  };
  struct Shape {
    int32_t rank, size, remote_size;
    bool is_second_group;
  };

  void add_bridge(ThreadId thread, int64_t time, event::CommBridge bridge);
  void link_spawns();
  bool advance(bool force_one);
  void share_groups(CommId id);
  Member& member() { return members_[process_]; }
  Membership find(uint64_t handle) { return member().handles.find(handle); }
  uint64_t& count_of(const Key& key);
  uint64_t next_number(const Key& key) { return count_of(key)++; }
  uint64_t next_child(const Membership& parent) {
    return next_number({Origin::child, parent.comm, 0, 0, 0, 0});
  }
  bool is_in_second_group(const Membership& membership) const;
  size_t checksum_of(Key key) const;
  CommId communicator(const Key& key, std::array<int32_t, 2> sizes, CommId parent);
  Seat join(const Key& key, Shape shape, CommId parent);
  bool bind(uint64_t handle, Seat seat);

  // Each is false if the process must wait for another's steps.
  bool take(const event::World& world);
  bool take(const event::CommCopy& copy);
  bool take(const event::CommPart& part);
  bool take(const event::CommOfGroup& made);
  bool take(const event::CommBridge& bridge);
  bool take(const event::CommParent& parent);
  bool take(const event::CommFree& freed);
  bool take(const Named& named);
  bool take(const event::CommOrdinal& ordinal);
  bool take(const event::MessageCount& count);
  bool take(const event::CollectiveCount& count);
  bool take(const event::CarriedCollective& carried);

  const Trace& trace_;
  Anomalies& anomalies_;
  Communicators result_;
  std::vector<Member> members_;
  int64_t all_ranks_ = 0, traced_ranks_ = 0;
  int64_t claimed_members_ = 0, possible_members_ = 0;  // The second is what the definitions fill.
  absl::flat_hash_map<Key, CommId> ids_;                // Of those that may get more members.
  // The groups of the others, by the size of the first and all members.
  absl::flat_hash_map<std::pair<int32_t, std::vector<ProcessId>>, uint32_t> shared_groups_;
  std::vector<uint32_t> spare_groups_;
  // What a bridge's leader has learnt, for the rest of its side: by parent and number.
  absl::flat_hash_map<std::pair<CommId, uint64_t>, std::pair<Key, bool>> links_;
  absl::flat_hash_map<std::pair<int32_t, uint64_t>, int32_t> port_uses_;
  absl::flat_hash_map<ThreadId, int64_t> spawning_since_;
  std::vector<Spawn> spawns_;
  ProcessId process_{};
  ThreadId thread_{};
  bool may_wait_ = true, has_all_jobs_ = false;
};

}  // namespace weft::mpi
