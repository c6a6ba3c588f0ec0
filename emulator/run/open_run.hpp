// Opens a run: reads its definitions, and puts its hosts on one clock.
#pragma once

#include "emulator/mpi/run.hpp"

namespace weft::mpi {

// `clock_offsets` names a table that replaces the alignment; the trace's own does so too.
// An exchange, whose anomalies only the first worker keeps.
Run open_run(const fs::path& path, const fs::path& clock_offsets, Anomalies& anomalies,
             Workers& workers = Workers::alone(), int threads = 0);

}  // namespace weft::mpi
