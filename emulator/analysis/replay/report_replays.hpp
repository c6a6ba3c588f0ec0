// The replays behind a report: one on an ideal network as the calls go by, and then one for each
// change that is worth a try.
#pragma once

#include "emulator/analysis/replay/change.hpp"
#include "emulator/analysis/replay/op_log.hpp"
#include "emulator/analysis/replay/translator.hpp"
#include "emulator/workers/threads.hpp"

namespace weft::replay {

// A thread's own work before one point, without its I/O and its time without a CPU.
struct Workload {
  int64_t time = 0, turns = 0;
  int64_t serial_time = 0;  // Outside OpenMP's parallel regions.
};
using Workloads = Table<ThreadId, std::map<uint64_t, Workload>>;  // By Point::key.

class ReportReplays : public Translator {
 public:
  ReportReplays(const mpi::Run& run, const Share& share, const Outline& outline, bool keeps_ops);

  void follow_up(uint32_t slot, Workers& workers) override;
  void finish(Workers& workers) override;

  // The rest is for afterwards.
  std::optional<int64_t> ideal_time;
  Workloads workloads() const;
  // The jobs that replay the changes, for that many threads. Both must outlive them.
  std::vector<Job> prepare(std::span<const Change> changes, uint32_t threads, Workers& workers);
  // After those: the elapsed time with each, unless its replay has got stuck.
  std::vector<std::optional<int64_t>> changed_times(Workers& workers) const;

 private:
  void take(ActorId actor, const Op& op);
  void keep(ActorId actor, const Op& op);
  int64_t elapsed_until(int64_t finalize) const;
  void replay(std::span<const std::unique_ptr<ChangedRun>> runs, Workers& workers) const;

  const mpi::Run& run_;
  const Share& share_;
  const Outline& outline_;
  const bool keeps_ops_;
  Table<ThreadId, absl::flat_hash_map<uint64_t, Workload>> workloads_;
  std::array<std::vector<OpLog::Entry>, Outline::max_slots> batches_;
  // These are the follow-up's.
  Simulator ideal_;
  OpLog log_;
  Table<ThreadId, size_t> follows_of_;
  Mail<Followed> followed_;
  uint64_t follows_ = 0;

  std::vector<Followed> own_followed_;
  std::vector<std::unique_ptr<ChangedRun>> runs_;
};

}  // namespace weft::replay
