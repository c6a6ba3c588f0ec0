#include "emulator/analysis/report/state_times.hpp"

#include "emulator/analysis/report/profile.hpp"

namespace weft {

StateTimes::StateTimes(const Trace& trace, const Share& share, const Selection& selection,
                       const Outline& outline)
    : sums{Table<ThreadId, OfThread>(share.threads),
           Table<ProcessId, std::deque<OfActivity>>(share.processes)},
      selection_(selection),
      outline_(outline),
      is_chosen_(selection.threads_of(trace)),
      work_until_(share.threads) {}

void StateTimes::span(const Span& span, const Wait& /*wait*/) {
  const int64_t time = selection_.overlap(span.begin, span.end);
  if (time == 0 || !is_chosen_[span.thread]) return;
  sums.threads[span.thread].states[span.state] += time;
  // What a thread does that never calls MPI and is in no region is unknown: it may well sleep.
  const Location& at = outline_.locations[span.thread];
  if (!at.is_main() && outline_[span.activity] == Activity{}) return;
  OfActivity& own = grown(sums.activities[at.process], span.activity);
  (span.state == State::blocked ? own.blocked : own.busy) += time;
  if (span.state == State::blocked || time <= own.longest_end - own.longest_begin) return;
  own.longest_begin = std::max(span.begin, selection_.from);
  own.longest_end = own.longest_begin + time;
}

void StateTimes::add_work(At at, int64_t time) {
  const Bounds& bounds = outline_.bounds;
  const int64_t since = std::exchange(work_until_[at.thread], time);
  const bool works =
      at.openmp == OpenmpState::working || (at.openmp == OpenmpState::outside && at.is_main());
  if (works && !at.is_in_mpi && !at.is_paused && bounds.begin() < time)
    sums.threads[at.thread].work += selection_.overlap(std::max(since, bounds.begin()),
                                                       std::min(time, bounds.end_of(at.thread)));
}

void StateTimes::finish(Workers& /*workers*/) {
  for (const Location& at : outline_.locations) {
    add_work(at, outline_.bounds.end());
    sums.threads[at.thread].uses_openmp = at.uses_openmp;
  }
}

}  // namespace weft
