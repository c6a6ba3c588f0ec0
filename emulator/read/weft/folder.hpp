// Reads a run that libtrace.so recorded.
#pragma once

#include "emulator/trace/trace.hpp"

namespace weft {

// The folder itself if it holds streams, else its runs, the oldest first.
std::vector<fs::path> list_weft_runs(const fs::path& folder);

// The last steps for any trace with weft's events: its models, its order, and its missing ranks.
void complete_weft_trace(Trace& trace, Anomalies& anomalies);

Trace read_weft_trace(const fs::path& run, Anomalies& anomalies, Workers& workers);
// That of the `weft run` which has started it, or empty.
std::string key_of_run(const fs::path& run);

}  // namespace weft
