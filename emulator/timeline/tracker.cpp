#include "emulator/timeline/tracker.hpp"

namespace weft {

Tracker::Tracker(const mpi::Run& run, const Share& share, const Selection& window, Outline& outline,
                 std::vector<Listener*> listeners, bool has_spans)
    : trace_(run.trace),
      share_(share),
      window_(window),
      outline_(outline),
      listeners_(std::move(listeners)),
      locations_(outline.locations),
      waits_(run, share),
      spans_(share, outline, listeners_, has_spans) {
  if (!trace_.counters.empty()) bursts_ = Table<ThreadId, OpenBurst>(share.threads);
  locations_ = Table<ThreadId, Location>(share.threads);
  for (const ThreadId thread : share.threads) {
    locations_[thread] = {
        thread, trace_.owner_of(thread),
        outline.bounds.is_main(thread) ? Location::Kind::main_thread : Location::Kind::thread};
  }
}

void Tracker::apply(std::span<const Step> steps) {
  for (const Step& step : steps)
    std::visit([&](const auto& what) { take(locations_[step.thread], step.time, what); },
               step.what);
}

void Tracker::settle(Workers& workers) {
  spans_.settle(workers);
  for (Listener* listener : listeners_) listener->settle(workers);
}

bool Tracker::has_passed(int64_t time, Workers& workers) const {
  return !workers.any(!std::ranges::all_of(
      locations_, [&](const Location& at) { return spans_.has_passed(at, time); }));
}

void Tracker::finish(Workers& workers) {
  outline_.bounds.finish(outline_.reached, share_, workers);
  for (Location& at : locations_) {
    tell(&Listener::trace_ends, at, outline_.reached);
    if (trace_.processes[at.process].ending == Ending::unrecorded) at.is_paused = true;
    spans_.finish(at);
  }
  settle(workers);
  for (Listener* listener : listeners_) listener->finish(workers);
}

inline void Tracker::note_call(Location& at, int64_t time, Point point, bool has_returned) {
  if (!outline_.bounds.may_move(at.process, point)) return;
  const ThreadId main = outline_.bounds.main_thread(at.process);
  outline_.bounds.note_call(at.thread, time, point, has_returned);
  if (outline_.bounds.main_thread(at.process) != main) std::swap(at.kind, locations_[main].kind);
}

void Tracker::take(Location& at, int64_t time, step::ThreadBegins /*begins*/) {
  spans_.start(at, time);
  tell(&Listener::thread_begins, at, time);
  at.is_alive = true;
}

void Tracker::take(Location& at, int64_t time, step::ThreadEnds /*ends*/) {
  outline_.bounds.note_thread_end(at.thread, time);
  spans_.end_thread(at, time);
  tell(&Listener::thread_ends, at, time);
  at.regions.clear();
  at.is_alive = false;
}

void Tracker::take(Location& at, int64_t time, const step::Enter& enter) {
  note_call(at, time, enter.point, false);
  if (enter.is_outermost && !at.is_in_mpi) {
    const Stay stay{time, enter.point};
    waits_.begin_stay(at);
    spans_.begin_stay(at, stay);
    tell(&Listener::stay_begins, at, stay);
    at.stay = stay;
    at.is_in_mpi = true;
  }
  if (enter.is_outermost) at.stay.point = enter.point;
  Call call{enter.point, enter.visibility, time};
  tell(&Listener::call_begins, at, call);
  at.calls.push_back(std::move(call));
  at.is_alive = true;
}

void Tracker::take(Location& at, int64_t time, const step::Leave& leave) {
  assert(!at.calls.empty() && at.calls.back().point.function == leave.function);
  Call& call = at.calls.back();
  call.exit = time;
  call.is_unfinished = leave.is_unfinished;
  call.file = leave.file;
  note_call(at, time, call.point, !leave.is_unfinished);
  if (call.is_shown() && window_.has_time(call.entry)) {
    call.sent += leave.sent;
    call.received += leave.received;
  }
  if (leave.is_outermost && !leave.keeps_polling) {
    at.stay.is_unfinished = leave.is_unfinished;
    spans_.end_stay(at, time, waits_.end_stay(at));
    tell(&Listener::stay_ends, at, time);
    at.is_in_mpi = false;
  }
  tell(&Listener::call_ends, at, call);
  if (!bursts_.empty()) {
    if (call.is_shown()) bursts_[at.thread] = {{.begin = time, .has_pause = at.is_paused}};
    if (call.visibility == mpi::Visibility::filtered) bursts_[at.thread].is_mixed = true;
  }
  if (at.calls.size() > 1) {
    Call& outer = at.calls.end()[-2];
    outer.inner_time += call.is_shown() ? window_.overlap(call.entry, time) : call.inner_time;
    outer.sent += call.is_shown() ? 0 : call.sent;
    outer.received += call.is_shown() ? 0 : call.received;
  }
  at.calls.pop_back();
}

void Tracker::take(Location& at, int64_t /*time*/, const step::Polls& polls) {
  at.stay.has_polled = true;
  at.calls.back().polls.push_back(polls);
}

void Tracker::take(Location& at, int64_t time, const step::Starts& transfer) {
  Call& call = at.calls.back();
  if (window_.has_time(time))
    (transfer.sends() ? call.sent : call.received) += transfer.message.bytes;
  if (transfer.sends() && transfer.message.id != 0)
    active_sends_.emplace(transfer.message.id, transfer);
  tell(&Listener::transfer_starts, at, time, transfer);
}

void Tracker::take(Location& at, int64_t time, step::Ends transfer) {
  waits_.end(at, time, transfer);
  tell(&Listener::transfer_ends, at, time, transfer);
}

void Tracker::take(Location& at, int64_t time, const step::Sent& sent) {
  const auto active = active_sends_.find(sent.id);
  if (active == active_sends_.end()) return;
  active->second.is_detached = sent.is_detached;
  take(at, time, step::Ends{active->second});
  active_sends_.erase(active);
}

void Tracker::take(Location& at, int64_t time, const step::Joins& part) {
  if (window_.has_time(time)) {
    at.calls.back().sent += part.sent;
    at.calls.back().received += part.received;
  }
  tell(&Listener::collective_starts, at, time, part);
}

void Tracker::take(Location& at, int64_t time, step::Joined part) {
  waits_.end(at, time, part);
  tell(&Listener::collective_ends, at, time, part);
}

void Tracker::note_region_edge(const Location& at) {
  if (bursts_.empty()) return;
  OpenBurst& burst = bursts_[at.thread];
  burst.is_mixed = burst.is_mixed || !burst.is_fresh;
  burst.is_fresh = false;
}

void Tracker::take(Location& at, int64_t time, const Counts& counts) {
  Burst burst = bursts_[at.thread];
  bursts_[at.thread] = {{.begin = time, .has_pause = at.is_paused}, true};
  if (counts.values == Counts().values) return;
  burst.end = time;
  burst.counts = counts;
  tell(&Listener::burst_ends, at, burst);
}

void Tracker::take(Location& at, int64_t time, Sample sample) {
  if (at.is_in_mpi || at.is_paused) return;
  while (function_of_stack_.size() <= sample.stack) {
    const auto next = static_cast<StackId>(function_of_stack_.size());
    function_of_stack_.push_back(
        first_stack_in_.try_emplace(sampled_function(outline_.stacks[next]), next).first->second);
  }
  sample.function = function_of_stack_[sample.stack];
  tell(&Listener::sample, at, time, sample);
}

void Tracker::take(Location& at, int64_t time, step::RegionBegins region) {
  note_region_edge(at);
  region.begin = time;
  region.is_recursive =
      std::ranges::find(at.regions, region.label, &Region::label) != at.regions.end();
  spans_.end_piece(at, time);
  tell(&Listener::region_begins, at, region);
  at.regions.push_back(region);
}

// A task can pause while regions of its own are open.
void Tracker::take(Location& at, int64_t time, step::RegionEnds ends) {
  note_region_edge(at);
  spans_.end_piece(at, time);
  const auto region =
      std::ranges::find(at.regions.rbegin(), at.regions.rend(), ends.is_task, &Region::is_task);
  if (region == at.regions.rend()) return;
  tell(&Listener::region_ends, at, time, *region);
  at.regions.erase(std::next(region).base());
}

void Tracker::take(Location& at, int64_t time, step::Instant instant) {
  tell(&Listener::instant, at, time, instant.label);
}

void Tracker::take(Location& at, int64_t time, step::Value value) {
  tell(&Listener::value, at, time, value.label, value.value);
}

void Tracker::take(Location& at, int64_t time, step::FlushBegins /*begins*/) {
  tell(&Listener::flush_begins, at, time);
  at.is_flushing = true;
}

void Tracker::take(Location& at, int64_t time, step::Flush flush) {
  tell(&Listener::flush, at, flush.begin, time);
  at.is_flushing = false;
}

void Tracker::take(Location& at, int64_t time, step::Recording recording) {
  spans_.end_piece(at, time);
  tell(&Listener::recording_changes, at, time);
  at.is_paused = !recording.is_on;
  if (!bursts_.empty()) bursts_[at.thread].has_pause = true;
}

void Tracker::take(Location& at, int64_t time, OpenmpState state) {
  tell(&Listener::openmp_changes, at, time);
  at.openmp = state;
  at.uses_openmp = true;
}

void Tracker::take(Location& at, int64_t time, const task::Event& event) {
  tell(&Listener::task_event, at, time, event);
}

}  // namespace weft
