// Opens a run: reads its definitions, and puts its hosts on one clock.
#pragma once

#include "emulator/mpi/run.hpp"

namespace weft {

struct OpenOptions {
  fs::path clock_offsets;   // A table that replaces the alignment; the trace's own does so too.
  int threads = 0;          // 0 allows one for each CPU.
  bool all_models = false;  // Also those that no stream requires.
  // What is asked about. The events of a long time before that need not be read. A `from` of
  // `never` is for the last instant alone.
  int64_t from = 0, to = never;
};

// Only the first worker keeps the anomalies.
mpi::Run open_run(const fs::path& path, const OpenOptions& options, Anomalies& anomalies,
                  Workers& workers = Workers::alone());

}  // namespace weft
