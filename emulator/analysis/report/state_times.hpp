// Sums each thread's time by state, and each process's by stretch of code.
#pragma once

#include "emulator/timeline/listener.hpp"
#include "emulator/timeline/outline.hpp"

namespace weft {

class StateTimes : public Listener {
 public:
  struct OfThread {
    ByState states;
    // In the program's own code. A main thread works outside MPI and the OpenMP runtime, and
    // another only inside a construct.
    int64_t work = 0;
    // The parts of that in calls on files, in those outside parallel regions, and without a CPU.
    int64_t io = 0, serial_io = 0, no_cpu = 0;
    // The parts of its MPI overhead in MPI-IO and without a CPU, and the latter in OpenMP's
    // runtime.
    int64_t mpi_io = 0, no_cpu_in_mpi = 0, no_cpu_in_runtime = 0;
    event::CpusAllowed allowed_cpus{};
    bool uses_openmp = false;
  };
  struct OfActivity {
    int64_t busy = 0, blocked = 0;
    int64_t longest_begin = 0, longest_end = 0;  // Of its longest busy span.

    void operator+=(const OfActivity& more) {
      busy += more.busy;
      blocked += more.blocked;
      if (more.longest_end - more.longest_begin > longest_end - longest_begin)
        std::tie(longest_begin, longest_end) = std::tie(more.longest_begin, more.longest_end);
    }
  };
  struct Sums {
    Table<ThreadId, OfThread> threads;
    Table<ProcessId, std::vector<OfActivity>> activities;

    void merge(Sums& next) {
      threads.merge(next.threads);
      activities.merge(next.activities);
    }
    void serialize(auto& archive) { archive(threads, activities); }
  } sums;

  StateTimes(const Trace& trace, const Share& share, const Selection& selection,
             const Outline& outline);

  void span(const Span& span, const Wait& wait) override;
  void thread_begins(At at, int64_t time) override {
    if (outline_.bounds.is_whole()) work_until_[at.thread] = time;
  }
  void stay_begins(At at, const Stay& stay) override { add_work(at, stay.begin); }
  void stay_ends(At at, int64_t time) override { add_work(at, time); }
  void openmp_changes(At at, int64_t time) override { add_work(at, time); }
  void recording_changes(At at, int64_t time) override { add_work(at, time); }
  void lacks_cpu(At at, int64_t time, int64_t length) override;
  void file_call_ends(At at, int64_t time, const FileCall& call) override {
    add_io(at, outline_.recorded(at, selection_, call.entry, time));
  }
  void finish(Workers& workers) override;

 private:
  void add_work(At at, int64_t time);
  void add_io(At at, int64_t time);

  const Selection& selection_;
  const Outline& outline_;
  std::vector<bool> is_chosen_;
  Table<ThreadId, int64_t> work_until_;
};

}  // namespace weft
