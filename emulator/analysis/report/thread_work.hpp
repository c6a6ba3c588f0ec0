// How long the threads of a hybrid run do the program's own work.
#pragma once

#include "emulator/timeline/timeline.hpp"
#include "emulator/trace/selection.hpp"

namespace weft {

// A main thread works outside MPI and the OpenMP runtime. Another works only inside a construct.
class ThreadWork {
 public:
  ThreadWork(const Trace& trace, const Timeline& timeline, const Selection& selection)
      : trace_(trace), timeline_(timeline), selection_(selection), rows_(trace.threads.size()) {}

  // Before the timeline has the step.
  void apply(const Step& step) {
    using enum Step::Kind;
    if (step.kind != enter && step.kind != leave && step.kind != openmp_state &&
        step.kind != recording)
      return;
    advance(step.thread, step.time);
    Row& row = rows_[step.thread];
    if (step.kind == enter) row.is_in_mpi = true;
    if (step.kind == leave) row.is_in_mpi = step.keeps_polling;
    if (step.kind == recording) row.is_paused = step.id == 0;
    if (step.kind != openmp_state) return;
    row.state = static_cast<OpenmpState>(step.id);
    row.uses_openmp = true;
  }

  // An exchange, after which all is known of all threads.
  void finish() {
    for (const uint32_t thread : trace_.own_threads) advance(thread, timeline_.bounds.end());
    rows_ = trace_.workers->join(trace_.own_threads.of(rows_));
  }

  bool uses_openmp(uint32_t thread) const { return rows_[thread].uses_openmp; }
  int64_t work(uint32_t thread) const { return rows_[thread].work; }

 private:
  struct Row {
    int64_t since = 0, work = 0;
    OpenmpState state = OpenmpState::outside;
    bool is_in_mpi = false, is_paused = false, uses_openmp = false;
  };

  void advance(uint32_t thread, int64_t time) {
    Row& row = rows_[thread];
    const int64_t since = std::exchange(row.since, time);
    const bool works = row.state == OpenmpState::working ||
                       (row.state == OpenmpState::outside && timeline_.bounds.is_main(thread));
    if (works && !row.is_in_mpi && !row.is_paused && timeline_.bounds.begin() < time)
      row.work += selection_.overlap(std::max(since, timeline_.bounds.begin()),
                                     std::min(time, timeline_.bounds.end_of(thread)));
  }

  const Trace& trace_;
  const Timeline& timeline_;
  const Selection& selection_;
  std::vector<Row> rows_;
};

}  // namespace weft
