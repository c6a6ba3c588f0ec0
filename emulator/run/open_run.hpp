// Opens a run: reads its definitions, and puts its hosts on one clock.
#pragma once

#include "emulator/mpi/run.hpp"

namespace weft {

struct OpenOptions {
  fs::path clock_offsets;   // A table that replaces the alignment; the trace's own does so too.
  int threads = 0;          // 0 allows one for each CPU.
  bool all_models = false;  // Also those that no stream requires.
};

// Only the first worker keeps the anomalies.
mpi::Run open_run(const fs::path& path, const OpenOptions& options, Anomalies& anomalies,
                  Workers& workers = Workers::alone());

}  // namespace weft
