#include "emulator/analysis/waits/critical_path.hpp"

namespace weft {

void CriticalPath::span(const Span& span, const Wait& /*wait*/) {
  if (selection_.overlap(span.begin, span.end) == 0) return;
  log_.add(span);
  first_begins_[span.thread] = std::min(first_begins_[span.thread], span.begin);
}

void CriticalPath::walk_back(Workers& workers) {
  seen_ = decltype(seen_)(share_.threads);
  std::tie(begin_, place_.time) = outline_.bounds.within(selection_);
  reader_.emplace(log_);
  choose_start(workers);
  while (place_.thread != no_thread && place_.time > begin_) {
    const uint32_t walker = share_.worker_of(place_.thread);
    parts_.clear();
    constexpr size_t max_parts = 4096;
    while (share_.owns(place_.thread) && place_.time > begin_ && parts_.size() < max_parts)
      take_step();
    place_ = workers.all(place_)[walker];
    for (const Span& part : workers.join<Span>(parts_, Workers::To::first)) path.add(part);
  }
  seen_ = {};
}

// The log has each span about where it ends, so few have to be kept.
std::deque<Span>& CriticalPath::still_ahead(ThreadId thread) {
  std::deque<Span>& spans = seen_[thread];
  while (!spans.empty() && spans.front().begin >= place_.time) spans.pop_front();
  return spans;
}

// The thread's span at or before the present point.
const Span* CriticalPath::current(ThreadId thread) {
  const std::deque<Span>& spans = still_ahead(thread);
  while (spans.empty() && first_begins_[thread] < place_.time) {
    const Span& span = *reader_.value().previous();
    if (span.begin < place_.time) still_ahead(span.thread).push_back(span);
  }
  return spans.empty() ? nullptr : &spans.front();
}

// Of the ranks at work at the end, the one that went to it last. An idle one is the last resort.
void CriticalPath::choose_start(Workers& workers) {
  struct Candidate {
    bool is_at_work = false;
    int64_t end = -1, begin = -1;
    ThreadId thread = no_thread;
  };
  const auto merit = [](const Candidate& c) { return std::tuple(c.is_at_work, c.end, c.begin); };
  Candidate best;
  for (const ProcessId process : share_.processes) {
    const ThreadId thread = outline_.bounds.main_thread(process);
    const Span* span = trace_.rank_of(thread) >= 0 ? current(thread) : nullptr;
    if (span != nullptr)
      best = std::ranges::max(
          best,
          {span->state != State::blocked, std::min(span->end, place_.time), span->begin, thread},
          {}, merit);
  }
  place_.thread = std::ranges::max(workers.all(best), {}, merit).thread;
}

[[gnu::flatten]] void CriticalPath::take_step() {
  const ThreadId thread = place_.thread;
  const Span* span = current(thread);
  // Before another thread's start, the path is on the main thread.
  const ThreadId main = outline_.bounds.main_thread(trace_.owner_of(thread));
  if (span == nullptr) {
    place_.thread = thread != main ? main : no_thread;
    return;
  }
  // Waits that overlap in a circle come only from wrong clocks, and then one counts as work.
  if (span->partner != no_thread && place_.hops++ < trace_.threads.size()) {
    place_.thread = span->partner;
    return;
  }
  Span& part = parts_.emplace_back(*span);
  part.begin = std::max(part.begin, begin_);
  part.end = place_.time;
  place_ = {part.begin, thread};
  const Activity& activity = outline_[part.activity];
  if (activity.kind == Activity::Kind::call || activity.kind == Activity::Kind::io ||
      activity.from.function != mpi::Function::none)
    return;
  const Span* earlier = current(thread);
  if (earlier == nullptr || earlier->end < place_.time) place_.thread = main;
}

}  // namespace weft
