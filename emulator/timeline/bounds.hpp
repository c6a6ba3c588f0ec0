// Finds the time that answers cover: from leaving MPI_Init to entering MPI_Finalize.
#pragma once

#include "emulator/timeline/step.hpp"
#include "emulator/trace/selection.hpp"
#include "emulator/trace/share.hpp"

namespace weft {

class Bounds {
 public:
  explicit Bounds(const Trace& trace);

  // For a batch that is not in the order of time, before it is applied.
  void foresee(std::span<const Step> batch, Workers& workers);
  // A call begins, or ends. Few need to be noted.
  bool may_move(ProcessId process, Point point) const {
    return !processes_[process].has_started || point.function == mpi::Function::MPI_Finalize_;
  }
  void note_call(ThreadId thread, int64_t time, Point point, bool has_returned);
  void note_thread_end(ThreadId thread, int64_t time);
  // `time` is that of the last step. Afterwards all is known of all processes.
  void finish(int64_t time, const Share& share, Workers& workers);

  // The first exit from MPI_Init; `never` before.
  int64_t begin() const { return begin_; }
  // The last entry into MPI_Finalize, or the end of an unfinished run; after `finish`.
  int64_t end() const { return end_; }
  // The beginning and the end of a window, as far as it lies between those.
  std::pair<int64_t, int64_t> within(const Selection& window) const {
    const int64_t end = std::min(end_, window.to);
    return {std::min(std::max(begin_, window.from), end), end};
  }
  // The one that called MPI_Init, or else the first.
  ThreadId main_thread(ProcessId process) const { return processes_[process].main; }

  // These are about a thread's process.
  bool is_main(ThreadId thread) const { return of(thread).main == thread; }
  bool has_started(ThreadId thread) const { return of(thread).has_started || begin_ == 0; }
  int64_t end_of(ThreadId thread) const { return of(thread).end; }  // `never` before it.
  Point last_call(ThreadId thread) const { return of(thread).last_call; }

 private:
  struct InProcess {
    ThreadId main{};
    bool has_started = false;
    int64_t end = never;
    Point last_call;
  };

  const InProcess& of(ThreadId thread) const { return processes_[trace_.owner_of(thread)]; }

  const Trace& trace_;
  std::vector<InProcess> processes_;
  int64_t begin_, end_ = 0;
};

}  // namespace weft
