// Reads a run that libtrace.so recorded.
#pragma once

#include <optional>

#include "emulator/read/trace.hpp"

namespace weft {

// The folder itself if it holds streams, else its newest run; null if it has neither.
std::optional<fs::path> find_weft_run(const fs::path& folder);

Trace read_weft_trace(const fs::path& run, Anomalies& anomalies);

}  // namespace weft
