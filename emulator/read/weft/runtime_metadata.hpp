// What runtimes told libtrace.so through the libovni interface.
#pragma once

#include "emulator/read/weft/index.hpp"
#include "emulator/trace/trace.hpp"

namespace weft {

// Each thread has the stream of its index. A process whose runtime names a loom moves to that loom.
void apply_runtime_metadata(Trace& trace, std::span<const std::shared_ptr<StreamIndex>> streams,
                            Anomalies& anomalies);

}  // namespace weft
