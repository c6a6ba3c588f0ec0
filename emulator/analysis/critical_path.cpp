#include "emulator/analysis/critical_path.hpp"

namespace weft {
namespace {

class Walk {
 public:
  Walk(const Trace& trace, const Timeline& timeline, int64_t begin, int64_t end,
       const std::function<void(const Span&)>& take)
      : trace_(trace),
        timeline_(timeline),
        take_(take),
        begin_(begin),
        now_(end),
        seen_(trace.threads.size()) {
    for (uint32_t process = 0; process < trace.processes.size(); ++process) {
      if (trace.processes[process].world_rank >= 0)
        candidates_.push_back(timeline.bounds.main_thread(process));
    }
  }

  // The log has each span about where it ends, so few have to be kept.
  void see(const Span& span) {
    if (span.begin >= now_ || now_ <= begin_) return;
    seen_[span.thread].push_back(span);
    current(span.thread);
    if (thread_ == Step::no_thread) {
      const bool is_first = seen_[span.thread].size() == 1 &&
                            timeline_.bounds.is_main(span.thread) &&
                            trace_.rank_of(span.thread) >= 0;
      if (is_first && ++candidates_seen_ == candidates_.size()) choose_start();
    }
    if (thread_ != Step::no_thread) go_on();
  }

  void finish() {
    if (thread_ == Step::no_thread) choose_start();
    if (thread_ != Step::no_thread) go_on();
  }

 private:
  // The thread's span at or before the present point, if that has come.
  const Span* current(uint32_t thread) {
    std::vector<Span>& spans = seen_[thread];
    spans.erase(spans.begin(),
                std::ranges::find_if(spans, [&](const Span& span) { return span.begin < now_; }));
    return spans.empty() ? nullptr : &spans.front();
  }

  // Of the ranks at work at the end, the one that went to it last. An idle one is the last resort.
  void choose_start() {
    std::tuple<bool, int64_t, int64_t> best{false, -1, -1};
    for (const uint32_t thread : candidates_) {
      const Span* span = current(thread);
      if (span == nullptr) continue;
      const std::tuple merit{span->state != State::blocked, std::min(span->end, now_), span->begin};
      if (merit <= best) continue;
      best = merit;
      thread_ = thread;
    }
  }

  void go_on() {
    // Waits that overlap in a circle come only from wrong clocks, and then one counts as work.
    for (size_t hops = 0; now_ > begin_;) {
      const Span* span = current(thread_);
      if (span == nullptr) return;
      if (span->partner != Step::no_thread && hops++ < seen_.size()) {
        thread_ = span->partner;
        continue;
      }
      hops = 0;
      Span part = *span;
      part.begin = std::max(part.begin, begin_);
      part.end = std::exchange(now_, part.begin);
      take_(part);
      // Before another thread's start, the path is on the main thread.
      const Activity& activity = timeline_.activities[part.activity];
      if (activity.kind != Activity::Kind::call && activity.from.function == mpi::Function::none) {
        const Span* earlier = current(thread_);
        if (earlier == nullptr || earlier->end < now_)
          thread_ = timeline_.bounds.main_thread(trace_.threads[thread_].process);
      }
    }
  }

  const Trace& trace_;
  const Timeline& timeline_;
  const std::function<void(const Span&)>& take_;
  int64_t begin_, now_;
  uint32_t thread_ = Step::no_thread;
  std::vector<uint32_t> candidates_;
  size_t candidates_seen_ = 0;
  std::vector<std::vector<Span>> seen_;  // By thread, the latest first.
};

}  // namespace

void follow_critical_path(const Trace& trace, const Timeline& timeline, const SpanLog& log,
                          int64_t begin, int64_t end,
                          const std::function<void(const Span&)>& take) {
  Walk walk(trace, timeline, begin, end, take);
  log.read_backwards([&](const Span& span) { walk.see(span); });
  walk.finish();
}

}  // namespace weft
