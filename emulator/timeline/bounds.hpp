// Finds the time that answers cover: from leaving MPI_Init to entering MPI_Finalize.
#pragma once

#include "emulator/timeline/spans.hpp"

namespace weft {

class Bounds {
 public:
  explicit Bounds(const Trace& trace)
      : trace_(trace), processes_(trace.processes.size()), begin_(trace.has_mpi() ? never : 0) {
    for (auto thread = static_cast<uint32_t>(trace.threads.size()); thread-- > 0;)
      processes_[trace.threads[thread].process].main = thread;
  }

  void apply(const Step& step) {
    using enum Step::Kind;
    if (step.kind != enter && step.kind != leave && step.kind != thread_ends) return;
    InProcess& process = processes_[trace_.threads[step.thread].process];
    if (step.kind == thread_ends) {
      if (process.main == step.thread && trace_.process_of(step.thread).ending != Ending::cut)
        process.end = std::min(process.end, step.time);
    } else if (step.function == mpi::Function::MPI_Finalize_) {
      process.end = std::min(process.end, step.time);
      process.last_call = {step.function, step.site};
    } else if (!process.has_started) {
      look_for_start(process, step);
    }
  }

  // An exchange, for a batch that is not in the order of time, before its steps are applied.
  void foresee(std::span<const Step> batch) {
    if (begin_ != never) return;
    int64_t started = never, communicates = never;
    for (const Step& step : batch) {
      if (ends_start(step)) started = std::min(started, step.time);
      if (step.kind == Step::Kind::enter && mpi::semantics_of(step.function).communicates)
        communicates = std::min(communicates, step.time);
    }
    started = trace_.workers->least(started);
    begin_ = trace_.workers->least(communicates) < started ? 0 : started;
  }

  // `time` is that of the last step. An exchange, after which all is known of all processes.
  void finish(int64_t time) {
    processes_ = trace_.workers->join(trace_.own_processes.of(processes_));
    for (size_t process = 0; process < processes_.size(); ++process) {
      if (trace_.processes[process].world_rank >= 0)
        end_ = std::max(end_, std::min(processes_[process].end, time));
    }
    begin_ = std::min(begin_, end_);
  }

  // The first exit from MPI_Init; `never` before.
  int64_t begin() const { return begin_; }
  // The last entry into MPI_Finalize, or the end of an unfinished run; after `finish`.
  int64_t end() const { return end_; }
  // The one that called MPI_Init, or else the first.
  uint32_t main_thread(uint32_t process) const { return processes_[process].main; }

  // These are about a thread's process.
  bool is_main(uint32_t thread) const { return of(thread).main == thread; }
  bool has_started(uint32_t thread) const { return of(thread).has_started || begin_ == 0; }
  int64_t end_of(uint32_t thread) const { return of(thread).end; }  // `never` before it.
  Point last_call(uint32_t thread) const { return of(thread).last_call; }

 private:
  struct InProcess {
    uint32_t main = 0;
    bool has_started = false;
    int64_t end = never;
    Point last_call;
  };

  const InProcess& of(uint32_t thread) const { return processes_[trace_.threads[thread].process]; }

  static bool ends_start(const Step& step) {
    return step.kind == Step::Kind::leave && !step.is_unfinished &&
           mpi::semantics_of(step.function).starts_mpi;
  }

  void look_for_start(InProcess& process, const Step& step) {
    const mpi::Semantics& semantics = mpi::semantics_of(step.function);
    if (semantics.starts_mpi) {
      process.main = step.thread;
      process.has_started = ends_start(step);
      if (process.has_started) begin_ = std::min(begin_, step.time);
    } else if (semantics.communicates) {
      // Its trace begins after MPI_Init.
      process.has_started = true;
      if (begin_ == never) begin_ = 0;
    }
  }

  const Trace& trace_;
  std::vector<InProcess> processes_;
  int64_t begin_, end_ = 0;
};

}  // namespace weft
