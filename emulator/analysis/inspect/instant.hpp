// Follows a run up to one instant, and keeps what each thread has under way then.
#pragma once

#include <absl/container/flat_hash_set.h>

#include "emulator/analysis/inspect/agreement.hpp"
#include "emulator/analysis/inspect/rendezvous.hpp"
#include "emulator/mpi/dependence.hpp"

namespace weft {

class Instant : protected mpi::Listener {
 public:
  Instant(const mpi::Run& run, Anomalies& anomalies);

  // Without a time, or with a later one, it goes to the trace's last.
  void follow(std::optional<int64_t> at);

  struct ThreadNow {
    bool is_alive = false, has_ended = false;
    bool goes_on = false;  // The trace shows that it leaves the call that it is in.
    int64_t last_event = 0;
    mpi::Call last_call;         // The last that it has left.
    int64_t polling_since = -1;  // If all calls since then were polls in vain.
    uint64_t failed_polls = 0;
    bool polls_requests = false, polls_messages = false, polls_windows = false;
    bool works_between_polls = false;
    int64_t sampled_at = -1;  // The last time.
    StackId stack = no_stack;
    absl::flat_hash_set<SiteId> collectives_left;
    // It has gone on to other calls after failing there.
    absl::flat_hash_set<SiteId> polls_given_up;
  };

  bool is_polling(ThreadId thread) const;
  // Whether the half has a partner among the others, by MPI's rule; the rest stays queued.
  bool is_met(uint64_t serial) const { return !unmet_.contains(serial); }
  // Of a send that stands for dropped ones: how many have none.
  int64_t count_unmet(uint64_t serial) const { return left_of_.at(serial); }
  // That partner, or null.
  const mpi::PendingHalf* partner_of(uint64_t serial) const;
  // A send whose receive, if there is one, has not completed.
  bool is_queued(const mpi::PendingHalf& half) const {
    return half.is_send && !delivered_.contains(half.serial);
  }
  // The sends without a receive to one slot, in order.
  std::span<const mpi::PendingHalf* const> unmet_sends_to(CommId comm, int32_t slot) const;

  const mpi::Run& run;
  const Share share;
  mpi::Model model;
  Wording wording{run, model};
  Problems problems{wording};
  Failures failures{wording, problems};
  Agreement agreement{wording, problems, failures};
  Rendezvous rendezvous{wording};
  mpi::Pending pending;
  std::vector<ThreadNow> threads;
  // MPICH 5 returns from it, and the rank runs on until the launcher's kill arrives.
  absl::flat_hash_map<ProcessId, mpi::Call> returned_aborts;
  mpi::EagerLimit eager_limit;
  int64_t time = 0;
  int64_t origin = 0;         // Of the trace's times, in ns since 1970.
  int64_t last_progress = 0;  // When a call last began or ended that was no poll in vain.
  bool is_last = true;
  bool is_live = false;  // It is the last, of a job that still runs.

 protected:
  void described(const mpi::DescribedCall& call) override;
  void message(const mpi::Envelope& envelope, const mpi::Half& send,
               const mpi::Half& receive) override;
  void call_begins(mpi::Call& call) override;

 private:
  void pair_virtually();
  void judge_pending();
  void judge_message(const mpi::Half& send, const mpi::Half& receive);

  void earlier_calls(ThreadId thread, mpi::Function function,
                     const event::CallTotal& total) override;
  void thread_begins(ThreadId thread, int64_t time) override;
  void thread_ends(ThreadId thread, int64_t time) override;
  void sample(ThreadId thread, int64_t time, const event::Sample& sample) override;
  void failed_polls(const mpi::Call& call, int64_t time, const mpi::Polls& polls) override;
  void call_ends(const mpi::Call& call, const mpi::Details& details, mpi::Token token) override;
  void dies(ThreadId thread, int64_t time, const event::Death& death) override;

  Anomalies& anomalies_;
  absl::flat_hash_map<uint64_t, const mpi::PendingHalf*> partners_;
  absl::flat_hash_map<uint64_t, int64_t> left_of_;
  absl::flat_hash_set<uint64_t> unmet_, delivered_;
  absl::flat_hash_map<std::pair<CommId, int32_t>, std::vector<const mpi::PendingHalf*>>
      unmet_sends_;
  absl::flat_hash_set<ThreadId> in_failed_poll_;
};

bool accepts(const mpi::Envelope& pattern, const mpi::Envelope& envelope);

}  // namespace weft
