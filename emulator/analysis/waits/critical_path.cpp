#include "emulator/analysis/waits/critical_path.hpp"

#include <deque>

namespace weft {
namespace {

// The worker of the thread that the path is on takes it further, and then tells the others.
class Walk {
 public:
  Walk(const Trace& trace, const Timeline& timeline, const LoggedSpans& spans, int64_t begin,
       int64_t end)
      : trace_(trace),
        timeline_(timeline),
        spans_(spans),
        reader_(spans.log),
        begin_(begin),
        place_{end},
        seen_(trace.own_threads.size()) {}

  SpanLog run() {
    SpanLog path;
    Workers& workers = *trace_.workers;
    choose_start();
    while (place_.thread != Step::no_thread && place_.time > begin_) {
      const uint32_t walker = trace_.worker_of(place_.thread);
      parts_.clear();
      constexpr size_t most_parts = 4096;
      while (trace_.owns(place_.thread) && place_.time > begin_ && parts_.size() < most_parts)
        take_step();
      place_ = workers.all(place_)[walker];
      for (const Span& part : workers.join<Span>(parts_, Workers::To::first)) path.add(part);
    }
    return path;
  }

 private:
  struct Place {
    int64_t time;
    uint32_t thread = Step::no_thread, hops = 0;
  };

  // The log has each span about where it ends, so few have to be kept.
  std::deque<Span>& still_ahead(uint32_t thread) {
    std::deque<Span>& spans = seen_[thread - trace_.own_threads.first];
    while (!spans.empty() && spans.front().begin >= place_.time) spans.pop_front();
    return spans;
  }

  // The thread's span at or before the present point.
  const Span* current(uint32_t thread) {
    const std::deque<Span>& spans = still_ahead(thread);
    while (spans.empty() && spans_.first_begins[thread] < place_.time) {
      const Span span = reader_.previous().value();
      if (span.begin < place_.time) still_ahead(span.thread).push_back(span);
    }
    return spans.empty() ? nullptr : &spans.front();
  }

  // Of the ranks at work at the end, the one that went to it last. An idle one is the last resort.
  void choose_start() {
    struct Candidate {
      bool is_at_work = false;
      int64_t end = -1, begin = -1;
      uint32_t thread = Step::no_thread;
    };
    const auto merit = [](const Candidate& c) { return std::tuple(c.is_at_work, c.end, c.begin); };
    Candidate best;
    for (const uint32_t process : trace_.own_processes) {
      const uint32_t thread = timeline_.bounds.main_thread(process);
      const Span* span = trace_.rank_of(thread) >= 0 ? current(thread) : nullptr;
      if (span != nullptr)
        best = std::ranges::max(
            best,
            {span->state != State::blocked, std::min(span->end, place_.time), span->begin, thread},
            {}, merit);
    }
    place_.thread = std::ranges::max(trace_.workers->all(best), {}, merit).thread;
  }

  void take_step() {
    const uint32_t thread = place_.thread;
    const Span* span = current(thread);
    // Waits that overlap in a circle come only from wrong clocks, and then one counts as work.
    if (span == nullptr ||
        (span->partner != Step::no_thread && place_.hops++ < trace_.threads.size())) {
      place_.thread = span != nullptr ? span->partner : Step::no_thread;
      return;
    }
    Span& part = parts_.emplace_back(*span);
    part.begin = std::max(part.begin, begin_);
    part.end = place_.time;
    place_ = {part.begin, thread};
    // Before another thread's start, the path is on the main thread.
    const Activity& activity = timeline_.activities[part.activity];
    if (activity.kind == Activity::Kind::call || activity.from.function != mpi::Function::none)
      return;
    const Span* earlier = current(thread);
    if (earlier == nullptr || earlier->end < place_.time)
      place_.thread = timeline_.bounds.main_thread(trace_.threads[thread].process);
  }

  const Trace& trace_;
  const Timeline& timeline_;
  const LoggedSpans& spans_;
  SpanLog::Reader reader_;
  int64_t begin_;
  Place place_;
  std::vector<Span> parts_;
  std::vector<std::deque<Span>> seen_;  // By thread, the latest first.
};

}  // namespace

SpanLog find_critical_path(const Trace& trace, const Timeline& timeline, const LoggedSpans& spans,
                           int64_t begin, int64_t end) {
  return Walk(trace, timeline, spans, begin, end).run();
}

}  // namespace weft
