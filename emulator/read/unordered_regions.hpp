// Moves the events between OU[ and OU] back to where their times put them, while reading.
#pragma once

#include "emulator/trace/trace.hpp"

namespace weft {

// Opens the stream three times: once to learn how far back each region reaches, once to read the
// regions ahead of their time, and once for the rest. Only regions that are due are held in memory.
std::unique_ptr<StreamReader> sort_regions(
    const std::function<std::unique_ptr<StreamReader>(Anomalies&)>& open, const fs::path& path,
    Anomalies& anomalies);

}  // namespace weft
