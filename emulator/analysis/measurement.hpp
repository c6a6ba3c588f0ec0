// One pass over a run that feeds every analysis behind a report.
#pragma once

#include "emulator/analysis/critical_path.hpp"
#include "emulator/analysis/profile.hpp"
#include "emulator/analysis/thread_work.hpp"
#include "emulator/analysis/wait_costs.hpp"

namespace weft {

using ProgressCallback = std::function<void(double fraction)>;

class Measurement : SpanListener {
 public:
  Measurement(const mpi::Run& run, const Selection& chosen, Anomalies& anomalies,
              const ProgressCallback& progress);

  // The window, as far as it lies between MPI_Init and MPI_Finalize.
  int64_t begin() const {
    return std::min(std::max(timeline.bounds.begin(), selection.from), end());
  }
  int64_t end() const { return std::min(timeline.bounds.end(), selection.to); }
  // From its end to its start.
  void follow_critical_path(const std::function<void(const Span&)>& take) const {
    weft::follow_critical_path(run.trace, timeline, log_, begin(), end(), take);
  }

  struct Times {
    int64_t busy = 0, blocked = 0;
    int64_t longest_begin = 0, longest_end = 0;  // Of its longest busy span.
  };

  const mpi::Run& run;
  const Selection selection;
  Steps steps;
  Timeline timeline;
  Profile profile;
  ThreadWork work;
  WaitCosts waits;
  std::optional<int64_t>
      ideal_time;  // On an ideal network; known for all of a complete run with messages.
  std::vector<std::array<int64_t, 4>> states;  // By thread and State.
  std::vector<std::vector<Times>> activities;  // By process and ActivityId.

 private:
  void span(const Span& span) override;
  void wait(const Span& span, const Wait& wait) override;

  std::vector<bool> is_chosen_;
  Blame blame_;
  SpanLog log_;
};

}  // namespace weft
