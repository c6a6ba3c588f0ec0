// Sums the counters of the program's own code, by process, stretch and region.
#pragma once

#include "emulator/timeline/listener.hpp"
#include "emulator/timeline/outline.hpp"

namespace weft {

// It leaves out bursts in MPI, in the OpenMP runtime and in a pause. One that an edge of the window
// cuts counts in proportion.
class CounterTotals : public Listener {
 public:
  // Stands for the bursts that lie in more than one stretch.
  static constexpr Activity mixed{Activity::Kind::paused};

  struct OfProcess {
    absl::flat_hash_map<Activity, Counts> stretches;
    absl::flat_hash_map<LabelId, Counts> regions;  // Inner regions count too.
    int64_t time = 0, mixed_time = 0;

    Counts total() const;
    void serialize(auto& archive) { archive(stretches, regions, time, mixed_time); }
  };
  using Sums = Table<ProcessId, OfProcess>;
  Sums sums;

  CounterTotals(const Share& share, const Selection& selection, const Outline& outline)
      : sums(share.processes), selection_(selection), outline_(outline), pending_(share.threads) {}

  void burst_ends(At at, const Burst& burst) override;
  void stretch_ends(At at, int64_t /*time*/, Point to) override { end_stretch(at, to); }
  void trace_ends(At at, int64_t /*time*/) override { end_stretch(at, {}); }

 private:
  void end_stretch(At at, Point to);

  const Selection& selection_;
  const Outline& outline_;
  // By innermost region, until the next call says which stretch they are in.
  Table<ThreadId, absl::flat_hash_map<LabelId, Counts>> pending_;
};

// Instructions a cycle, if both are counted.
std::optional<double> ipc_of(const Trace& trace, const Counts& counts);

}  // namespace weft
