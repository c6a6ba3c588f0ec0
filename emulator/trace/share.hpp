// The part of a trace whose events one worker reads: some processes that follow each other.
#pragma once

#include "emulator/trace/trace.hpp"
#include "emulator/workers/workers.hpp"

namespace weft {

// All workers know all else of the trace, and each other's shares.
class Share {
 public:
  // The shares have about equal numbers of bytes. Only threads divide a loom, and only if they may:
  // other workers hold what they have read of their looms on opening, for all passes.
  explicit Share(const Trace& trace, const Workers& workers = Workers::alone(),
                 bool needs_whole_looms = false);

  bool owns(ThreadId thread) const { return threads.contains(thread); }
  bool owns(ProcessId process) const { return processes.contains(process); }
  uint32_t worker_of(ThreadId thread) const { return of_thread_[thread]; }
  uint32_t worker_of(ProcessId process) const { return of_process_[process]; }
  bool is_all() const { return worker_count == 1; }
  // Numbers that count on from here differ from those of every other worker.
  uint64_t first_serial() const { return uint64_t{worker} << 44; }

  uint32_t worker, worker_count;
  Range<ProcessId> processes;
  Range<ThreadId> threads;

 private:
  Table<ProcessId, uint32_t> of_process_;
  Table<ThreadId, uint32_t> of_thread_;
};

// How many threads can each take a share, out of those allowed; 0 allows one for each CPU. Few
// streams make rounds too short for that.
uint32_t team_size(const Trace& trace, const Workers& workers, int allowed_threads);

// Has a team of that many threads do `work`; or with 1, these workers. All anomalies end up in one.
void work_in_shares(uint32_t team, Anomalies& anomalies, Workers& workers,
                    const std::function<void(Anomalies&, Workers&)>& work);

}  // namespace weft
