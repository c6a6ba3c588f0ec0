// Finds the time that answers cover: from leaving MPI_Init to entering MPI_Finalize; or, if
// it is whole, from the first event to the last.
#pragma once

#include "emulator/timeline/step.hpp"
#include "emulator/trace/selection.hpp"
#include "emulator/trace/share.hpp"

namespace weft {

class Bounds {
 public:
  explicit Bounds(const Trace& trace, bool is_whole = false);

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

  bool is_whole() const { return is_whole_; }
  // `never` until it is known.
  int64_t begin() const { return is_whole_ ? 0 : begin_; }
  // These two are known after `finish`. In an unfinished run they are its end.
  int64_t end() const { return is_whole_ ? last_event_ : last_finalize_; }
  int64_t last_finalize() const { return last_finalize_; }
  // The beginning and the end of a window, as far as it lies between `begin` and `end`.
  std::pair<int64_t, int64_t> within(const Selection& window) const {
    const int64_t last = std::min(end(), window.to);
    return {std::min(std::max(begin(), window.from), last), last};
  }
  // The one that called MPI_Init, or else the first.
  ThreadId main_thread(ProcessId process) const { return processes_[process].main; }

  // These are about a thread's process.
  bool is_main(ThreadId thread) const { return of(thread).main == thread; }
  bool has_started(ThreadId thread) const { return of(thread).has_started || begin_ == 0; }
  // These two are `never` until they have come.
  int64_t end_of(ThreadId thread) const {
    return is_whole_ ? of(thread).exit : finalize_of(thread);
  }
  int64_t finalize_of(ThreadId thread) const { return of(thread).finalize; }
  Point last_call(ThreadId thread) const { return of(thread).last_call; }

 private:
  struct InProcess {
    ThreadId main{};
    bool has_started = false;
    int64_t finalize = never, exit = never;
    Point last_call;
  };

  const InProcess& of(ThreadId thread) const { return processes_[trace_.owner_of(thread)]; }

  const Trace& trace_;
  std::vector<InProcess> processes_;
  bool is_whole_;
  int64_t begin_, last_finalize_ = 0, last_event_ = 0;
};

}  // namespace weft
