// The chain of work without waiting that leads to a run's end, and so sets its length.
#pragma once

#include <deque>

#include "emulator/analysis/waits/span_log.hpp"
#include "emulator/timeline/listener.hpp"
#include "emulator/timeline/outline.hpp"
#include "emulator/trace/selection.hpp"

namespace weft {

// It logs all spans, and at the end walks back through them. The worker of the thread that the
// path is on takes it further, and then tells the others.
class CriticalPath : public Listener {
 public:
  CriticalPath(const Trace& trace, const Share& share, const Selection& selection,
               const Outline& outline)
      : trace_(trace),
        share_(share),
        selection_(selection),
        outline_(outline),
        first_begins_(share.threads, never) {}

  void span(const Span& span, const Wait& wait) override;
  void walk_back(Workers& workers);  // After the pass.

  SpanLog path;  // On the first worker: its spans, added from its end back to its beginning.

 private:
  struct Place {
    int64_t time = 0;
    ThreadId thread = no_thread;
    uint32_t hops = 0;
  };

  std::deque<Span>& still_ahead(ThreadId thread);
  const Span* current(ThreadId thread);
  void choose_start(Workers& workers);
  void take_step();

  const Trace& trace_;
  const Share& share_;
  const Selection& selection_;
  const Outline& outline_;
  Table<ThreadId, int64_t> first_begins_;
  Table<ThreadId, std::deque<Span>> seen_;  // The latest first.
  SpanLog log_;
  std::optional<SpanLog::Reader> reader_;
  int64_t begin_ = 0;
  Place place_;
  std::vector<Span> parts_;
};

}  // namespace weft
