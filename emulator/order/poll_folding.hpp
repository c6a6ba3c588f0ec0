// Makes one call of each run of polls that found nothing, and decides whether its gaps are work.
//
// Whether a poll ends its run is known only from what follows it in its own stream. So this is done
// before the merge, where looking ahead is cheap.
#pragma once

#include "emulator/trace/trace.hpp"

namespace weft {

// In place of a ReadOptions::poll_gap: the trace's evidence decides.
constexpr int64_t gaps_by_evidence = -1;

// What all streams hold at the two ends of a period of time, before folding.
struct PeriodEnds {
  std::array<int64_t, 2> times;   // On the looms' common clock, with the origin.
  std::array<size_t, 2> polls{};  // A checksum of what earlier polls mean for later ones.
  uint64_t events = 0;            // Between the two.
};

// A run that waits keeps its first entry and its last exit. Between them is one call of each of its
// functions, with FailedPolls facts. Polls with work between them are folded too, a few
// milliseconds at a time: that call lies at their start, and is as long as they were together.
//
// With a `poll_gap`, a gap is work if it is longer, flushes aside.
std::unique_ptr<StreamReader> fold_polls(std::unique_ptr<StreamReader> stream,
                                         const ReadOptions& options, const Trace& trace,
                                         ThreadId thread);

}  // namespace weft
