// Finds what a call's partners had done by its end, where no message or collective says so.
//
// Only what has happened by then can have been waited for. So each question is answered after its
// own round, and nothing waits for a far end.
#pragma once

#include "emulator/timeline/stays.hpp"
#include "emulator/timeline/step.hpp"
#include "emulator/trace/share.hpp"

namespace weft {

class PartnerCalls {
 public:
  using Reserve = std::function<mpi::Token(const mpi::Call&)>;
  using Fill = std::function<void(ThreadId, mpi::Token, const Step::What&)>;

  PartnerCalls(const Trace& trace, const Share& share, Reserve reserve)
      : trace_(trace), share_(share), reserve_(std::move(reserve)) {}

  void give(const mpi::Call& call, const mpi::Signal& signal);
  void need(const mpi::Call& call, const mpi::Signal& signal);
  void begin_release(const mpi::Call& call, const mpi::Access& access);
  void access(const mpi::Call& call, const mpi::Access& access);
  void settle(const std::function<const Stays&(ThreadId)>& stays_of, const Fill& fill,
              Workers& workers);

 private:
  struct Given {
    uint64_t id;
    int64_t entry;
    Arrival arrival;
  };
  struct Needed {
    mpi::Signal signal;
    ThreadId thread;
    int64_t exit;
    mpi::Token token;
  };
  // A release, a question on locks, or one on progress.
  struct Use {
    mpi::Access access;
    ThreadId thread;
    int64_t entry, exit;
    mpi::Token token = mpi::no_token;
  };
  using Releases = absl::flat_hash_map<std::pair<uint64_t, uint32_t>, std::vector<Use>>;

  void settle_signals(const Fill& fill, Workers& workers);
  void settle_locks(const Fill& fill, Workers& workers);
  Arrival holder_before(const Use& use) const;

  const Trace& trace_;
  const Share& share_;
  Reserve reserve_;
  bool has_news_ = false;
  Mail<Given> given_;
  std::vector<Needed> needed_;
  // Those that have come and are still needed; or, without a value, the other way round.
  absl::flat_hash_map<uint64_t, std::optional<Given>> signals_;
  Mail<Use> lock_uses_, progress_uses_;
  std::vector<Use> recent_releases_;
  // Those that have not returned yet, and may have let a waiter go on.
  absl::flat_hash_map<ThreadId, Use> open_releases_;
  Releases releases_;  // By window and target, in the order of their exits.
};

}  // namespace weft
