#include "emulator/timeline/bounds.hpp"

namespace weft {

Bounds::Bounds(const Trace& trace, bool is_whole)
    : trace_(trace), is_whole_(is_whole), begin_(trace.has_mpi() ? never : 0) {
  for (const ProcessId process : trace.processes.ids())
    processes_.push_back({trace.threads_of(process).first});
}

void Bounds::foresee(std::span<const Step> batch, Workers& workers) {
  if (begin_ != never) return;
  int64_t started = never, communicates = never;
  for (const Step& step : batch) {
    if (const auto* leave = step.as<step::Leave>();
        leave != nullptr && !leave->is_unfinished && mpi::semantics_of(leave->function).starts_mpi)
      started = std::min(started, step.time);
    if (const auto* enter = step.as<step::Enter>();
        enter != nullptr && mpi::semantics_of(enter->point.function).communicates)
      communicates = std::min(communicates, step.time);
  }
  started = workers.least(started);
  begin_ = workers.least(communicates) < started ? 0 : started;
}

[[gnu::noinline]] void Bounds::note_call(ThreadId thread, int64_t time, Point point,
                                         bool has_returned) {
  InProcess& process = processes_[trace_.owner_of(thread)];
  if (point.function == mpi::Function::MPI_Finalize_) {
    process.finalize = std::min(process.finalize, time);
    process.last_call = point;
  }
  if (process.has_started) return;
  const mpi::Semantics& semantics = mpi::semantics_of(point.function);
  if (semantics.starts_mpi) {
    process.main = thread;
    process.has_started = has_returned;
    if (has_returned) begin_ = std::min(begin_, time);
  } else if (semantics.communicates) {  // Its trace begins after MPI_Init.
    process.has_started = true;
    if (begin_ == never) begin_ = 0;
  }
}

void Bounds::note_thread_end(ThreadId thread, int64_t time) {
  InProcess& process = processes_[trace_.owner_of(thread)];
  if (process.main != thread || trace_.process_of(thread).ending == Ending::cut) return;
  process.finalize = std::min(process.finalize, time);
  process.exit = time;
}

void Bounds::finish(int64_t time, const Share& share, Workers& workers) {
  processes_ = workers.join<InProcess>(
      std::span(processes_).subspan(share.processes.first, share.processes.size()));
  for (const ProcessId process : trace_.processes.ids()) {
    if (trace_.processes[process].world_rank < 0) continue;
    last_finalize_ = std::max(last_finalize_, std::min(processes_[process].finalize, time));
    last_event_ = std::max(last_event_, std::min(processes_[process].exit, time));
  }
  begin_ = std::min(begin_, last_finalize_);
}

}  // namespace weft
