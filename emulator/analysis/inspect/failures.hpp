// Follows the calls that are wrong by themselves, that MPI fails, or that a process dies in.
#pragma once

#include "emulator/analysis/inspect/faults.hpp"

namespace weft {

class Failures {
 public:
  Failures(const Wording& wording, Problems& problems)
      : wording_(wording),
        problems_(problems),
        returned_(wording.trace.threads.size()),
        has_started_(wording.trace.processes.size()) {}

  // A process's own end: by a crash, by MPI's error handler, or inside a call that cannot succeed.
  struct Death {
    int64_t time;
    event::Death cause;
    std::optional<mpi::DescribedCall> call;
    bool is_recorded = true;  // Or else inferred.
  };

  // A call that has returned.
  void take(const mpi::DescribedCall& call);
  void take_death(ThreadId thread, Death death);
  // One that has not. In a job that has ended, a wrong one counts as its process's death.
  void take_pending(const mpi::PendingCall& call, bool has_job_ended);
  // The call does not fit the other. That is the reason if it fails, or a later Wait does.
  enum class Clash : uint8_t { message, counts, order };
  void note_misfit(const mpi::Call& call, const mpi::Call& other, Clash clash);
  // Once all processes have come as far as this time, and their messages are paired.
  void settle(int64_t frontier);
  void finish();

  const std::map<ProcessId, Death>& deaths() const { return deaths_; }
  // The call with which the process has tried to join that operation and got an error, or null.
  const mpi::Call* refusal_of(ProcessId process, CommId comm, uint64_t operation) const;

 private:
  struct Returned {
    mpi::DescribedCall call;
    int calls_since = 0;
    bool is_noticed = false;
  };
  struct Partner {
    mpi::Call call;
    Clash clash;
  };
  struct Reason {
    std::string text;  // A clause; or empty.
    std::optional<Partner> partner;
    bool is_programs = false;
  };

  std::string_view untimeliness_of(const mpi::DescribedCall& call) const;
  Reason reason_for(const mpi::DescribedCall& call, event::Death cause) const;
  std::string tell(const Reason& reason) const;
  void add_fault(const mpi::DescribedCall& call);
  void add_returned(const Returned& returned, bool is_last_deed);
  void add_deaths();
  bool is_in_python(const mpi::Call& call) const;

  const Wording& wording_;
  Problems& problems_;
  std::vector<std::optional<Returned>> returned_;  // Each thread's latest, for a few more calls.
  // These wait for `settle`, since what explains them may be on another process.
  std::vector<Returned> due_errors_;
  std::vector<mpi::DescribedCall> due_accesses_;
  std::vector<bool> has_started_;  // By process.
  bool has_sessions_ = false;
  std::map<ProcessId, Death> deaths_;
  absl::flat_hash_map<ProcessId, int64_t> finalized_at_;
  // By the call's site, and under no_site the process's latest.
  absl::flat_hash_map<std::pair<ProcessId, SiteId>, Partner> misfits_;
  absl::flat_hash_map<std::pair<ProcessId, CommId>, std::pair<uint64_t, mpi::Call>> refusals_;
};

// "SIGSEGV".
std::string signal_name(int signal);

}  // namespace weft
