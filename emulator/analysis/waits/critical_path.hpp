// The chain of work without waiting that leads to a run's end, and so sets its length.
#pragma once

#include "emulator/analysis/waits/span_log.hpp"
#include "emulator/timeline/timeline.hpp"

namespace weft {

// A worker's spans, and when each of its threads' first begins.
struct LoggedSpans {
  explicit LoggedSpans(const Trace& trace) : first_begins(trace.threads.size(), never) {}
  void add(const Span& span) {
    log.add(span);
    first_begins[span.thread] = std::min(first_begins[span.thread], span.begin);
  }

  SpanLog log;
  std::vector<int64_t> first_begins;
};

// An exchange. Gives the first worker the path's spans, added from `end` back to `begin`.
SpanLog find_critical_path(const Trace& trace, const Timeline& timeline, const LoggedSpans& spans,
                           int64_t begin, int64_t end);

}  // namespace weft
