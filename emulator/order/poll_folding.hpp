// Makes one call of each run of polls that found nothing.
//
// Whether a poll ends its run is known only from what follows it in its own stream. So this is done
// before the merge, where looking ahead is cheap.
#pragma once

#include "emulator/trace/trace.hpp"

namespace weft {

constexpr int64_t default_poll_gap = 5000;

// A run keeps its first entry and its last exit. Between them is one call of each of its functions,
// with FailedPolls facts. A gap of more than `poll_gap`, flushes aside, is real work and ends the
// run.
std::unique_ptr<StreamReader> fold_polls(std::unique_ptr<StreamReader> stream,
                                         const ReadOptions& options);

}  // namespace weft
