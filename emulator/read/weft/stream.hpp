// Reads the events of one weft stream.
#pragma once

#include "emulator/read/weft/index.hpp"
#include "emulator/read/weft/tick_scale.hpp"
#include "emulator/trace/trace.hpp"

namespace weft {

std::unique_ptr<StreamReader> open_weft_stream(const std::shared_ptr<const StreamIndex>& index,
                                               const std::shared_ptr<const TickScale>& scale,
                                               const ReadOptions& options, Anomalies& anomalies);

std::vector<Landmark> read_landmarks(const std::shared_ptr<const StreamIndex>& index,
                                     const std::shared_ptr<const TickScale>& scale);

}  // namespace weft
