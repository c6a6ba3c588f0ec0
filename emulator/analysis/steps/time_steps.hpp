// Divides the first chosen rank's time into the steps of its main loop, and compares them.
#pragma once

#include "emulator/analysis/waits/span_log.hpp"
#include "emulator/timeline/listener.hpp"
#include "emulator/timeline/outline.hpp"

namespace weft {

class TimeSteps : public Listener {
 public:
  struct Outlier {
    int64_t index, begin, time;
    // What it has most more of than the other steps have; with a partner, that is a wait.
    ActivityId activity{};
    int64_t excess = 0;
    ThreadId partner = no_thread;
  };
  // The steps whose first occasional call is from one point.
  struct Kind {
    Point call;
    int64_t count, median;
  };
  struct Figures {
    Rank rank{};
    Point marker;
    int64_t count = 0, median = 0, begin = 0, end = 0;
    int64_t early_median = 0, late_median = 0;  // Of the first quarter, and of the last.
    int64_t outlier_count = 0, outlier_time = 0;
  };
  struct Sums {
    Figures figures;
    std::vector<Outlier> outliers;  // The longest first.
    std::vector<Kind> kinds;
    std::vector<int64_t> batches;

    void merge(Sums& next) {
      if (next.figures.count > 0) *this = std::move(next);
    }
    void serialize(auto& archive) { archive(figures, outliers, kinds, batches); }
  } sums;

  TimeSteps(const Trace& trace, const Selection& selection, const Outline& outline);

  void span(const Span& span, const Wait& wait) override;
  // After the pass. `take_step` gets each step, unless it is empty.
  using TakeStep = std::function<void(ThreadId, int64_t index, int64_t begin, int64_t end)>;
  void divide(const TakeStep& take_step);

 private:
  const Trace& trace_;
  const Selection& selection_;
  const Outline& outline_;
  ProcessId process_ = no_process;
  SpanLog spans_;  // Of its main thread.
};

}  // namespace weft
