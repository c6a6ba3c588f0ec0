// Follows a run up to one instant, and keeps what each thread has under way then.
#pragma once

#include <absl/container/flat_hash_set.h>

#include "emulator/mpi/dependence.hpp"
#include "emulator/mpi/model.hpp"

namespace weft {

class Instant : mpi::Listener {
 public:
  // Without a time, or with a later one, it is the trace's last.
  Instant(const mpi::Run& run, std::optional<int64_t> at, Anomalies& anomalies);

  struct ThreadNow {
    bool is_alive = false, has_ended = false;
    bool goes_on = false;  // The trace shows that it leaves the call that it is in.
    int64_t last_event = 0;
    mpi::Call last_call;         // The last that it has left.
    int64_t polling_since = -1;  // If all calls since then were polls in vain.
    uint64_t failed_polls = 0;
    int64_t sampled_at = -1;  // The last time.
    StackId stack = no_stack;
    absl::flat_hash_set<SiteId> collectives_left;
  };

  // The operation's first two members that disagree.
  using Disagreement = std::pair<mpi::Participant, mpi::Participant>;

  // Whether the half has a partner among the others, by MPI's rule; the rest stays queued.
  bool is_met(uint64_t serial) const { return !unmet_.contains(serial); }
  // A send whose receive, if there is one, has not completed.
  bool is_queued(const mpi::PendingHalf& half) const {
    return half.is_send && !delivered_.contains(half.serial);
  }
  // The sends without a receive to one slot, in order.
  std::span<const mpi::PendingHalf* const> unmet_sends_to(CommId comm, int32_t slot) const;

  const mpi::Run& run;
  const Share share;
  mpi::Model model;
  mpi::Pending pending;
  std::vector<ThreadNow> threads;
  std::vector<std::string> site_names;  // See tell_apart.
  // MPICH 5 returns from it, and the rank runs on until the launcher's kill arrives.
  absl::flat_hash_map<ProcessId, mpi::Call> returned_aborts;
  std::optional<Disagreement> first_disagreement;  // Among the operations that all have finished.
  mpi::EagerLimit eager_limit;
  int64_t time = 0;
  int64_t origin = 0;  // Of the trace's times, in ns since 1970.
  bool is_last = true;

 private:
  void pair_virtually();

  void thread_begins(ThreadId thread, int64_t time) override;
  void thread_ends(ThreadId thread, int64_t time) override;
  void sample(ThreadId thread, int64_t time, const event::Sample& sample) override;
  void failed_polls(const mpi::Call& call, int64_t time, const mpi::Polls& polls) override;
  void call_ends(const mpi::Call& call, const mpi::Details& details, mpi::Token token) override;
  void message(const mpi::Envelope& envelope, const mpi::Half& send,
               const mpi::Half& receive) override;
  void operation(const mpi::Operation& operation) override;

  absl::flat_hash_set<uint64_t> unmet_, delivered_;
  absl::flat_hash_map<std::pair<CommId, int32_t>, std::vector<const mpi::PendingHalf*>>
      unmet_sends_;
  absl::flat_hash_set<ThreadId> in_failed_poll_;
};

bool accepts(const mpi::Envelope& pattern, const mpi::Envelope& envelope);

}  // namespace weft
