// The sentences on a report's budget: the first, and those on the losses outside MPI.
#pragma once

#include "emulator/analysis/report/report.hpp"
#include "emulator/trace/trace.hpp"

namespace weft {

// It names the largest loss, says that there is none, or says what the trace does not show.
std::string describe_run(const Report& report, const Trace& trace);
// Whether all but a few moments of it were paused.
bool is_unrecorded(const Report& report);

// To files, OpenMP and the lack of a CPU; the largest first.
std::vector<Finding> find_losses_outside_mpi(const Report& report);

}  // namespace weft
