// A trace that is ready to be followed: its definitions read, and its looms on one clock.
#pragma once

#include "emulator/mpi/definitions.hpp"

namespace weft::mpi {

struct Run {
  Trace trace;
  Definitions definitions;
  std::string clocks;  // How the looms were aligned and how well, in words; empty for one loom.
};

// `clock_offsets` names a table that replaces the alignment; the trace's own does so too.
// An exchange, whose anomalies only the first worker keeps.
Run open_run(const fs::path& path, const fs::path& clock_offsets, Anomalies& anomalies,
             Workers& workers = Workers::alone());

}  // namespace weft::mpi
