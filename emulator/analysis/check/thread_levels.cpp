#include "emulator/analysis/check/thread_levels.hpp"

namespace weft {

void ThreadLevels::begin(const mpi::Call& call) {
  using enum mpi::ThreadLevel;
  Granted& granted = processes_[wording_.trace.owner_of(call.thread)];
  const mpi::Semantics& semantics = mpi::semantics_of(call.function);
  // Any thread may ask MPI about its state, and most such queries do no harm.
  if (granted.main == no_thread || call.function == mpi::Function::MPI_Abort_ ||
      (semantics.waiting == mpi::Waiting::nothing && !semantics.communicates))
    return;
  const bool finalizes = call.function == mpi::Function::MPI_Finalize_;
  if (call.thread != granted.main && (granted.level <= funneled || finalizes)) {
    problems_.add({.kind = ProblemKind::thread_level, .calls = {call}, .can_stop_job = false},
                  [&words = wording_, call, finalizes, level = granted.level] {
                    return fmt::format("{} is not on the thread that started MPI, as it must be{}.",
                                       words.by(call),
                                       finalizes         ? ""
                                       : level == single ? " under MPI_THREAD_SINGLE"
                                                         : " under MPI_THREAD_FUNNELED");
                  });
  }
  // A folded run of polls spans the gaps between them, and a paused call has no exact times.
  if (!call.is_outermost || semantics.waiting == mpi::Waiting::polls || granted.level != serialized)
    return;
  if (granted.inside && granted.inside->thread != call.thread) {
    problems_.add(
        {.kind = ProblemKind::thread_level,
         .calls = {call, *granted.inside},
         .can_stop_job = false},
        [&words = wording_, call, other = *granted.inside] {
          return fmt::format(
              "{} begins while another thread is in {}, which MPI_THREAD_SERIALIZED forbids.",
              words.by(call), words.at(other));
        });
  }
  granted.inside = call;
}

void ThreadLevels::end(const mpi::Call& call) {
  if (!call.is_outermost) return;
  std::optional<mpi::Call>& inside = processes_[wording_.trace.owner_of(call.thread)].inside;
  if (inside && inside->thread == call.thread) inside.reset();
}

}  // namespace weft
