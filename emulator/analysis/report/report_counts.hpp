// The counters of a measurement, as the records of a report have them.
#pragma once

#include "emulator/analysis/report/measurement.hpp"
#include "emulator/analysis/report/report.hpp"

namespace weft {

// Each function sets the `counters` and `ipc` of a record.
class ReportCounts {
 public:
  ReportCounts(const Measurement& measured, std::span<const ProcessId> processes,
               Anomalies& anomalies);

  void fill(Report& report) const { set(report, all_); }
  void fill(RankUsage& rank, ProcessId process) const {
    set(rank, measured_.counters[process].total());
  }
  void fill(RegionUsage& region, LabelId label) const;
  void fill(Stretch& stretch, std::span<const ActivityId> activities) const;

 private:
  void set(auto& record, const Counts& counts) const {
    const Trace& trace = measured_.run.trace;
    if (counts.values == Counts().values) return;
    for (size_t i = 0; i < std::min(trace.counters.size(), max_counters); ++i)
      record.counters[trace.counters[i]] = counts.values[i];
    record.ipc = ipc_of(trace, counts);
  }

  const Measurement& measured_;
  Counts all_;
  absl::flat_hash_map<Activity, Counts> stretches_;
  absl::flat_hash_map<LabelId, Counts> regions_;
};

}  // namespace weft
