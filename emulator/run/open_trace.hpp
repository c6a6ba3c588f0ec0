// Tells the formats apart, and opens a trace with the reader of its own.
#pragma once

#include "emulator/trace/share.hpp"

namespace weft {

// Whether it has the shape of one, going by its name and kind.
bool is_trace(const fs::path& path);
bool is_clog2(const fs::path& path);

// The oldest first. Any path but a folder of runs is one run.
std::vector<fs::path> runs_in(const fs::path& path);

// Finds out the format. A folder of runs means its newest.
// Afterwards all workers have the same anomalies.
Trace open_trace(const fs::path& path, Anomalies& anomalies, Workers& workers = Workers::alone());

}  // namespace weft
