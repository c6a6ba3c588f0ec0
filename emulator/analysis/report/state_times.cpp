#include "emulator/analysis/report/state_times.hpp"

namespace weft {
namespace {

bool works(const Location& at) {
  return !at.is_in_mpi &&
         (at.openmp == OpenmpState::working || (at.openmp == OpenmpState::outside && at.is_main()));
}

}  // namespace

StateTimes::StateTimes(const Trace& trace, const Share& share, const Selection& selection,
                       const Outline& outline)
    : sums{Table<ThreadId, OfThread>(share.threads),
           Table<ProcessId, std::vector<OfActivity>>(share.processes)},
      selection_(selection),
      outline_(outline),
      is_chosen_(selection.threads_of(trace)),
      work_until_(share.threads) {}

[[gnu::flatten]] void StateTimes::span(const Span& span, const Wait& /*wait*/) {
  const int64_t time = selection_.overlap(span.begin, span.end);
  if (time == 0 || !is_chosen_[span.thread]) return;
  sums.threads[span.thread].states[span.state] += time;
  // What a thread does that never calls MPI and is in no region is unknown: it may well sleep.
  const Location& at = outline_.locations[span.thread];
  const Activity& activity = outline_[span.activity];
  if ((!at.is_main() && activity == Activity{}) ||
      activity.to.function == function_of(Construct::idle))
    return;
  if (span.state == State::overhead && mpi::spec_of(activity.to.function).family == mpi::Family::io)
    sums.threads[span.thread].mpi_io += time;
  OfActivity& own = grown(sums.activities[at.process], span.activity);
  const bool waits = span.state == State::blocked || span.partner != no_thread;
  (waits ? own.blocked : own.busy) += time;
  if (waits || time <= own.longest_end - own.longest_begin) return;
  own.longest_begin = std::max(span.begin, selection_.from);
  own.longest_end = own.longest_begin + time;
}

void StateTimes::add_work(At at, int64_t time) {
  const int64_t since = std::exchange(work_until_[at.thread], time);
  if (works(at)) sums.threads[at.thread].work += outline_.recorded(at, selection_, since, time);
}

void StateTimes::add_io(At at, int64_t time) {
  if (!works(at)) return;
  sums.threads[at.thread].io += time;
  if (!at.is_in_parallel) sums.threads[at.thread].serial_io += time;
}

void StateTimes::lacks_cpu(At at, int64_t time, int64_t length) {
  OfThread& own = sums.threads[at.thread];
  length = outline_.recorded(at, selection_, time - length, time);
  if (at.is_in_mpi) {
    own.no_cpu_in_mpi += length;
    if (mpi::spec_of(at.stay.point.function).family == mpi::Family::io) own.mpi_io -= length;
  } else if (works(at)) {
    own.no_cpu += length;
    if (at.is_in_file_call()) add_io(at, -length);
  } else if (at.is_in_runtime) {
    own.no_cpu_in_runtime += length;
  }
}

void StateTimes::finish(Workers& /*workers*/) {
  for (const Location& at : outline_.locations) {
    add_work(at, outline_.bounds.end());
    sums.threads[at.thread].uses_openmp = at.uses_openmp;
    sums.threads[at.thread].allowed_cpus = at.allowed_cpus;
  }
}

}  // namespace weft
