// Reads the table of clock offsets that ovnisync writes.
#pragma once

#include "emulator/trace/trace.hpp"

namespace weft {

// Sets each listed host's looms to its median offset, and the others to none. An empty `table`
// means the trace's own clock-offsets.txt; without that, nothing changes and the result is false.
bool set_clocks(Trace& trace, fs::path table, Anomalies& anomalies);

// The text of the table that the trace comes with, if any.
std::optional<std::string> own_clock_offsets(const Trace& trace);

}  // namespace weft
