// Reads the events of one ovni stream.obs.
#pragma once

#include "emulator/trace/trace.hpp"

namespace weft {

std::unique_ptr<StreamReader> open_ovni_stream(const fs::path& path, const ReadOptions& options,
                                               Anomalies& anomalies);

}  // namespace weft
