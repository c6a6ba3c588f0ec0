#include "emulator/analysis/report/measurement.hpp"

#include "emulator/analysis/replay/simulator.hpp"
#include "emulator/analysis/replay/translator.hpp"
#include "emulator/order/seek.hpp"
#include "emulator/workers/numbering_exchange.hpp"

namespace weft {

Measurement::Measurement(const mpi::Run& run, const Selection& chosen, Anomalies& anomalies,
                         const ProgressCallback& progress)
    : run(run),
      selection(chosen),
      steps(run, anomalies, default_poll_gap, Steps::Order::process),
      timeline(run, *this),
      profile(run.trace, selection),
      work(run.trace, timeline, selection),
      waits(run.trace.processes.size()),
      states(run.trace.threads.size()),
      activities(run.trace.processes.size()),
      is_chosen_(selection.threads_of(run.trace)),
      blame_(run.trace) {
  Workers& workers = *run.trace.workers;
  const bool replays = selection.is_all() && run.trace.has_messages() &&
                       !workers.any(!is_complete(run.trace, anomalies));
  replay::Simulator ideal(run, replay::Machine{});
  replay::Translator translator(
      run, steps, timeline.bounds,
      {.take = [&](replay::ActorId actor, const replay::Op& op) { ideal.feed(actor, op); }});
  LoggedSpans logged(run.trace);
  const int64_t now = reached =
      follow_steps(steps, timeline, selection.to, [&](std::span<const Step> batch) {
        timeline.bounds.foresee(batch);
        for (const Step& step : batch) {
          work.apply(step);
          timeline.apply(step);
          profile.apply(step);
          if (replays) translator.apply(step);
        }
        account_for_spans(logged);
        if (replays) ideal.exchange();
        if (workers.is_first()) progress(steps.fraction_done());
        return true;
      });
  selection.check_duration(run.trace, now);
  timeline.finish(now);
  account_for_spans(logged);
  profile.finish(now);
  work.finish();
  if (replays) {
    translator.finish();
    ideal.exchange();
    if (!workers.any(ideal.is_stuck())) ideal_time = workers.most(ideal.end()) - begin();
  }
  path_ = find_critical_path(run.trace, timeline, logged, begin(), end());
  extra_frames = static_cast<int>(workers.most(steps.extra_frames()));
  if (!workers.is_alone()) gather_on_first();
}

std::unique_ptr<Measurement> measure(mpi::Run& run, const Selection& selection,
                                     Anomalies& anomalies, const ProgressCallback& progress,
                                     int threads) {
  seek(run.trace, selection.from);
  std::unique_ptr<Measurement> result;
  mpi::share_among_threads(run, mpi::team_size(run.trace, threads), anomalies,
                           [&](const mpi::Run& own, Anomalies& found) {
                             auto made =
                                 std::make_unique<Measurement>(own, selection, found, progress);
                             if (&own == &run) result = std::move(made);
                           });
  return result;
}

void Measurement::account_for_spans(LoggedSpans& logged) {
  const Trace& trace = run.trace;
  timeline.activities.numbers.agree(*trace.workers);
  for (const uint32_t thread : trace.workers->is_alone() ? Range{} : trace.own_threads) {
    for (Blame::Item& item : blame_.items_of(thread))
      item.span.activity = timeline.activities.numbers.common(item.span.activity);
  }
  blame_.explain();
  for (const uint32_t thread : trace.own_threads) {
    for (const Blame::Item& item : blame_.items_of(thread)) {
      const int64_t time = selection.overlap(item.span.begin, item.span.end);
      if (time == 0) continue;
      logged.add(item.span);
      if (!is_chosen_[thread]) continue;
      add_time(item.span, time);
      if (item.entries > 0) add_wait(item, time);
    }
  }
  blame_.forget();
}

// These two take the time that lies in the window.
void Measurement::add_time(const Span& span, int64_t time) {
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

void Measurement::add_wait(const Blame::Item& item, int64_t time) {
  const Trace& trace = run.trace;
  const Span& span = item.span;
  for (const History::Entry& entry : blame_.causes_of(item)) {
    const Cause& cause = entry.cause;
    if (const int64_t share = scaled(cause.time, time, span.end - span.begin); share > 0)
      waits.add(trace.threads[span.thread].process,
                {item.wait.kind, trace.rank_of(span.thread), span.activity,
                 trace.rank_of(cause.thread), cause.activity},
                share, span, trace.rank_of(item.wait.partner));
  }
}

}  // namespace weft
