// Indexes a run's streams, each on one worker only.
#pragma once

#include "emulator/read/weft/index.hpp"
#include "emulator/read/weft/pack.hpp"
#include "emulator/trace/share.hpp"

namespace weft {

// An exchange, for which only the first worker lists the files. All get every index that is of use,
// but without its unflushed events.
std::vector<std::shared_ptr<StreamIndex>> index_streams(std::vector<fs::path> paths,
                                                        const Pack* pack, Anomalies& anomalies,
                                                        Workers& workers);

// An exchange: those events go to the worker that reads their thread.
void hand_over_buffers(const Trace& trace, std::span<const std::shared_ptr<StreamIndex>> streams,
                       Workers& workers);

}  // namespace weft
