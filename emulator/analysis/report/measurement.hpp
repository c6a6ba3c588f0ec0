// One pass over a run that feeds every analysis behind a report.
#pragma once

#include "emulator/analysis/report/profile.hpp"
#include "emulator/analysis/report/thread_work.hpp"
#include "emulator/analysis/waits/blame.hpp"
#include "emulator/analysis/waits/critical_path.hpp"
#include "emulator/analysis/waits/wait_costs.hpp"

namespace weft {

using ProgressCallback = std::function<void(double fraction)>;

// All workers make one together. Only the first has the whole result.
class Measurement : SpanListener {
 public:
  Measurement(const mpi::Run& run, const Selection& chosen, Anomalies& anomalies,
              const ProgressCallback& progress);

  // The window, as far as it lies between MPI_Init and MPI_Finalize.
  int64_t begin() const {
    return std::min(std::max(timeline.bounds.begin(), selection.from), end());
  }
  int64_t end() const { return std::min(timeline.bounds.end(), selection.to); }
  // From its start to its end.
  void follow_critical_path(const std::function<void(const Span&)>& take) const {
    path_.read_backwards(take);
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
  int64_t reached = 0;   // The trace's end, or a time beyond the window.
  int extra_frames = 0;  // As in Steps.
  std::optional<int64_t>
      ideal_time;  // On an ideal network; known for all of a complete run with messages.
  std::vector<std::array<int64_t, 4>> states;  // By thread and State.
  std::vector<std::vector<Times>> activities;  // By process and ActivityId.

 private:
  void span(const Span& span, const Wait& wait) override { blame_.add(span, wait); }
  void account_for_spans(LoggedSpans& logged);
  void add_time(const Span& span, int64_t time);
  void add_wait(const Blame::Item& item, int64_t time);
  void gather_on_first();  // measurement_exchange.cpp

  std::vector<bool> is_chosen_;
  Blame blame_;
  SpanLog path_;
};

// With several threads as workers, where that pays. 0 allows one for each CPU.
std::unique_ptr<Measurement> measure(mpi::Run& run, const Selection& selection,
                                     Anomalies& anomalies, const ProgressCallback& progress,
                                     int threads = 0);

}  // namespace weft
