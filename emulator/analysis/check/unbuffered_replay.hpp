// Replays the order of a run on the strictest MPI that the standard allows: no send is buffered,
// every collective synchronises, and MPI_Win_start waits for its posts. A cycle of waits in that
// replay is a deadlock that this run escaped only by its MPI's grace.
//
// Each thread has a queue of waits. A call that others wait for is an arrival: a place in its
// thread's queue. The replay follows the trace at a distance, and holds only what it has yet to
// pass.
#pragma once

#include <absl/container/inlined_vector.h>

#include <variant>

#include "emulator/analysis/check/pool.hpp"
#include "emulator/analysis/inspect/problems.hpp"

namespace weft {

class UnbufferedReplay {
 public:
  UnbufferedReplay(const Wording& wording, Problems& problems)
      : wording_(wording), problems_(problems), lanes_(wording.trace.threads.size()) {}

  // These follow mpi::Listener.
  mpi::Token begin(const mpi::Call& call);
  void complete_handle(const mpi::Call& call, mpi::Token send, uint64_t handle, bool is_shared);
  void end_send(mpi::Token token, const mpi::Call* call);
  mpi::Token end_receive(const mpi::Call& call);
  mpi::Token end_collective(mpi::Token token, const mpi::Call& call);
  void probe(const mpi::Call& call, const mpi::Envelope& envelope);
  void pair(const mpi::Envelope& envelope, const mpi::Half& send, const mpi::Half& receive);
  void gather(const mpi::Operation& operation);
  void leave_unpaired(const mpi::Half& half, bool is_send);
  void drop(mpi::Token token);
  void cancel(mpi::Token token);
  void give(const mpi::Call& call, const mpi::Signal& signal);
  void need(const mpi::Call& call, const mpi::Signal& signal);

  // Between calls. It goes on once enough has gathered.
  void catch_up();
  void finish();
  // How many waits it has passed over to bound its memory.
  uint64_t given_up() const { return given_up_; }

 private:
  struct Arrival {
    mpi::Call call;
    uint64_t place;  // The waits that its thread has before it.
    // Of a collective.
    mpi::Flow flow{};
    bool is_root = false;
  };
  // What a wait needs: all of these arrivals.
  struct Meeting {
    absl::InlinedVector<Arrival, 1> arrivals;
    size_t reached = 0;
    // With other timing, it could have gone another way: by another pairing, or without waiting.
    bool could_differ = false;
  };
  enum class Role : uint8_t { send, receive, collective, post };
  struct Part {
    // Null until its partners are known.
    Meeting* meeting() {
      const auto* shared = std::get_if<std::shared_ptr<Meeting>>(&partners);
      return shared != nullptr ? shared->get() : std::get_if<Meeting>(&partners);
    }

    // With one arrival, or none.
    void meet(const Arrival* arrival, bool could_differ = false);

    Arrival begun;
    // The members of a collective share one meeting.
    std::variant<std::monostate, Meeting, std::shared_ptr<Meeting>> partners;
    bool has_ended = false;
    bool is_optional = false;  // Of a send: MPI may buffer it.
    bool is_empty = false;
    bool is_deferred = false;
    bool is_cancelled = false;  // Even if in vain, its Wait then needs nobody.
  };
  using HeldPart = Pool<Part>::Hold;
  struct Wait {
    mpi::Call call;
    Role role;
    HeldPart part;
  };
  struct Lane {
    std::deque<Wait> waits;
    uint64_t passed = 0;
    uint64_t stalled_in = 0;  // The last round in which it has met a wait with unknown partners.
    bool is_on_path = false;
  };
  // A thread that is to get to a place.
  struct Goal {
    ThreadId thread;
    uint64_t place;
  };

  Arrival arrival_of(const mpi::Call& call) const;
  HeldPart add_wait(const mpi::Call& call, Role role, HeldPart part = HeldPart());
  HeldPart make_part(const mpi::Call& call);
  HeldPart resolve(mpi::Token token);
  const Arrival* first_missing(Meeting& meeting) const;
  void pass(ThreadId thread);
  void advance(ThreadId first, bool passes_unknown);
  void play_round(bool passes_unknown);
  size_t break_cycle(std::span<const Goal> cycle);
  bool is_optional(const Wait& wait) const;
  void add_problem(std::span<const Goal> cycle, size_t excused);

  const Wording& wording_;
  Problems& problems_;
  Pool<Part> parts_;
  std::vector<Lane> lanes_;  // By thread.
  absl::flat_hash_map<mpi::Envelope, std::vector<HeldPart>> probes_;
  absl::flat_hash_map<uint64_t, HeldPart> signals_;  // Given or needed, and not both.
  // By handle: the sends that have ended while others shared it.
  absl::flat_hash_map<std::pair<ProcessId, uint64_t>, std::vector<HeldPart>> deferred_;
  bool is_finishing_ = false;
  uint64_t backlog_ = 0, next_round_at_ = 0, round_ = 0, given_up_ = 0;
};

}  // namespace weft
