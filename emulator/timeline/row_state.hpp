// The state of a thread in Extrae's terms: the one rule for mpi.prv, the report and the CSV.
#pragma once

#include "emulator/read/extrae/numbering.hpp"
#include "emulator/timeline/things.hpp"

namespace weft {

struct Doing {
  mpi::Function call;  // The innermost that is shown, or none.
  bool is_paused;      // The recording is, or was when the outermost call began.
  bool is_in_io;       // A flush, or a call on a file.
  OpenmpState openmp;
};

constexpr extrae::State state_of(const Doing& doing) {
  const bool is_in_call = doing.call != mpi::Function::none;
  if (doing.is_paused && !is_in_call) return extrae::tracing_disabled;
  if (doing.is_in_io) return extrae::input_output;
  if (is_in_call) return static_cast<extrae::State>(mpi::spec_of(doing.call).state);
  switch (doing.openmp) {
    case OpenmpState::locking:
    case OpenmpState::synchronising:
      return extrae::synchronisation;
    case OpenmpState::scheduling:
      return extrae::fork_join;
    case OpenmpState::idle:
      return extrae::idle;
    default:
      return extrae::running;
  }
}

inline extrae::State state_of(const Location& at) {
  mpi::Function shown = mpi::Function::none;
  for (const Call& call : at.calls) shown = call.is_shown() ? call.point.function : shown;
  return state_of(
      {shown,
       at.is_paused || (!at.calls.empty() && at.calls[0].visibility == mpi::Visibility::paused),
       at.is_flushing || at.is_in_file_call(), at.openmp});
}

}  // namespace weft
