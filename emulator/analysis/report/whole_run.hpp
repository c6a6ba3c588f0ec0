// Totals of all of a run, also of what was dropped: those of the last checkpoints, and the calls
// since.
#pragma once

#include "emulator/mpi/run.hpp"
#include "emulator/sites/site.hpp"
#include "emulator/text/answer_keys.hpp"
#include "emulator/trace/selection.hpp"

namespace weft {

#define WEFT_ANSWER "emulator/analysis/report/whole_run.def"
#include "emulator/text/declare_answer.inc"

// Only the first worker gets them.
WholeRun total_whole_run(const mpi::Run& run, const Selection& ranks, Workers& workers);

}  // namespace weft
