#include "emulator/analysis/measurement.hpp"

#include "emulator/analysis/replay/simulator.hpp"
#include "emulator/analysis/replay/translator.hpp"

namespace weft {

Measurement::Measurement(const mpi::Run& run, const Selection& chosen, Anomalies& anomalies,
                         const ProgressCallback& progress)
    : run(run),
      selection(chosen),
      steps(run, anomalies),
      timeline(run, *this),
      profile(run.trace, selection),
      work(run.trace, timeline, selection),
      states(run.trace.threads.size()),
      activities(run.trace.processes.size()),
      is_chosen_(selection.threads_of(run.trace)),
      blame_(run.trace.threads.size()) {
  const bool replays =
      selection.is_all() && run.trace.has_messages() && is_complete(run.trace, anomalies);
  replay::Simulator ideal(run, replay::Machine{});
  replay::Translator translator(
      run, steps, timeline.bounds,
      {.take = [&](replay::ActorId actor, const replay::Op& op) { ideal.feed(actor, op); }});
  const int64_t now = follow_steps(steps, timeline, selection.to, [&](std::span<const Step> batch) {
    for (const Step& step : batch) {
      work.apply(step);
      timeline.apply(step);
      profile.apply(step);
      if (replays) translator.apply(step);
    }
    progress(steps.fraction_done());
    return true;
  });
  selection.check_duration(run.trace, now);
  timeline.finish(now);
  profile.finish(now);
  work.finish();
  if (!replays) return;
  translator.finish();
  if (ideal.describe_deadlock(steps.model().sites()).empty()) ideal_time = ideal.end() - begin();
}

void Measurement::span(const Span& span) {
  if (span.partner == Step::no_thread) blame_.add_busy(span);
  const int64_t time = selection.overlap(span.begin, span.end);
  if (time == 0) return;
  log_.add(span);
  if (!is_chosen_[span.thread]) return;
  states[span.thread][static_cast<size_t>(span.state)] += time;
  // What a thread does that never calls MPI and is in no region is unknown: it may well sleep.
  if (timeline.activities[span.activity] == Activity{} && !timeline.bounds.is_main(span.thread))
    return;
  Times& times = grown(activities[run.trace.threads[span.thread].process], span.activity);
  (span.state == State::blocked ? times.blocked : times.busy) += time;
  if (span.state == State::blocked || time <= times.longest_end - times.longest_begin) return;
  times.longest_begin = std::max(span.begin, selection.from);
  times.longest_end = times.longest_begin + time;
}

void Measurement::wait(const Span& span, const Wait& wait) {
  const Trace& trace = run.trace;
  const int64_t inside = is_chosen_[span.thread] ? selection.overlap(span.begin, span.end) : 0,
                whole = span.end - span.begin;
  for (const Cause& cause : blame_.explain(span, wait)) {
    const auto time = inside == whole ? cause.time
                                      : static_cast<int64_t>(static_cast<double>(cause.time) *
                                                             static_cast<double>(inside) /
                                                             static_cast<double>(whole));
    if (time > 0)
      waits.add({wait.kind, trace.rank_of(span.thread), span.activity, trace.rank_of(cause.thread),
                 cause.activity},
                time, span, trace.rank_of(wait.partner));
  }
}

}  // namespace weft
