// The errors in a program's use of MPI, as one run shows them.
#pragma once

#include "emulator/analysis/inspect/snapshot.hpp"

namespace weft {

#define WEFT_ANSWER "emulator/analysis/check/verdict.def"
#include "emulator/text/declare_answer.inc"

struct Trace;

// Whether it has what a check needs.
bool can_check(const Trace& trace);
// The check takes the snapshot of the run's end too, and leaves it in `end` unless that is null.
Verdict check_run(const mpi::Run& run, Anomalies& anomalies, Snapshot* end = nullptr);

}  // namespace weft
