// The chain of work without waiting that leads to a run's end, and so sets its length.
#pragma once

#include "emulator/analysis/span_log.hpp"
#include "emulator/analysis/timeline.hpp"

namespace weft {

// Gives the path's spans from `end` back to `begin`. The log holds all of the timeline's spans.
void follow_critical_path(const Trace& trace, const Timeline& timeline, const SpanLog& log,
                          int64_t begin, int64_t end, const std::function<void(const Span&)>& take);

}  // namespace weft
