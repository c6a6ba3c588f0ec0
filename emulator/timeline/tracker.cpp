#include "emulator/timeline/tracker.hpp"

namespace weft {
namespace {

constexpr int64_t shortest_preemption = 300'000;

// Partners that share a CPU take turns: while one has it, it spins for the other.
bool has_spun(int64_t without_cpu, int64_t length) {
  return without_cpu >= shortest_preemption && 3 * without_cpu >= length;
}

// At half a gigabyte a second.
int64_t longest_transfer(int64_t bytes) { return 20'000 + 2 * bytes; }

}  // namespace

Tracker::Tracker(const mpi::Run& run, const Share& share, const Selection& window, Outline& outline,
                 std::vector<Listener*> listeners, bool has_spans)
    : trace_(run.trace),
      share_(share),
      window_(window),
      outline_(outline),
      listeners_(std::move(listeners)),
      locations_(outline.locations),
      waits_(run, share),
      teams_(share, outline, listeners_),
      spans_(share, outline, listeners_, has_spans),
      without_cpu_(share.threads) {
  if (!trace_.counters.empty()) bursts_ = Table<ThreadId, OpenBurst>(share.threads);
  locations_ = Table<ThreadId, Location>(share.threads);
  for (const ThreadId thread : share.threads) {
    locations_[thread] = {
        thread, trace_.owner_of(thread),
        outline.bounds.is_main(thread) ? Location::Kind::main_thread : Location::Kind::thread};
  }
}

void Tracker::apply(std::span<const Step> steps) {
  constexpr size_t ahead = 8;
  for (const Step& step : steps) {
    __builtin_prefetch(&step + std::min<size_t>(ahead, &steps.back() - &step));
    Location& at = locations_[step.thread];
    if (const auto* enter = step.as<step::Enter>()) {
      take(at, step.time, *enter);
    } else if (const auto* leave = step.as<step::Leave>()) {
      take(at, step.time, *leave);
    } else {
      std::visit([&](const auto& what) { take(at, step.time, what); }, step.what);
    }
  }
}

void Tracker::settle(Workers& workers) {
  spans_.settle(workers);
  for (Listener* listener : listeners_) listener->settle(workers);
}

void Tracker::follow_up(uint32_t slot, Workers& workers) const {
  for (Listener* listener : listeners_) listener->follow_up(slot, workers);
}

bool Tracker::has_passed(int64_t time, Workers& workers) const {
  return !workers.any(!std::ranges::all_of(
      locations_, [&](const Location& at) { return spans_.has_passed(at, time); }));
}

void Tracker::finish(Workers& workers) {
  outline_.bounds.finish(outline_.reached, share_, workers);
  for (Location& at : locations_) {
    if (at.is_in_runtime)
      leave_runtime(at, std::max(outline_.reached, without_cpu_[at.thread].since), false);
    if (at.is_in_file_call())
      tell(&Listener::file_call_ends, at, outline_.reached,
           FileCall{at.file_call.point, at.file_call.file, at.file_call.entry, 1});
    tell(&Listener::trace_ends, at, outline_.reached);
    if (trace_.processes[at.process].ending == Ending::unrecorded) at.is_paused = true;
    spans_.finish(at);
  }
  settle(workers);
  follow_up(outline_.slot, workers);
  for (Listener* listener : listeners_) listener->finish(workers);
}

inline void Tracker::note_call(Location& at, int64_t time, Point point, bool has_returned) {
  if (!outline_.bounds.may_move(at.process, point)) return;
  const ThreadId main = outline_.bounds.main_thread(at.process);
  outline_.bounds.note_call(at.thread, time, point, has_returned);
  if (outline_.bounds.main_thread(at.process) != main) std::swap(at.kind, locations_[main].kind);
}

inline void Tracker::end_stretch(Location& at, int64_t time, Point to) {
  spans_.end_stretch(at, time, to);
  stretch_ends_.tell(at, time, to);
  without_cpu_[at.thread].since = time;
}

// A thread that waits loses nothing without a CPU. So only the time after its waits counts.
inline void Tracker::settle_cpu(const Location& at, int64_t begin, int64_t time) {
  constexpr int64_t longest_delay = 2'000'000;
  WithoutCpu& own = without_cpu_[at.thread];
  const int64_t length = time - std::exchange(own.since, time);
  const std::optional<int64_t> moved = std::exchange(own.moved, {});
  if (own.in_stay + own.left_over == 0) [[likely]]
    return;
  const int64_t found =
      std::exchange(own.in_stay, 0) + (time - own.found_at < longest_delay ? own.left_over : 0);
  own.left_over = std::max<int64_t>(found - length, 0);
  if (found == 0 || time <= begin) return;
  int64_t lost = std::min(found, time - begin);
  if (moved && has_spun(lost, time - begin) &&
      mpi::spec_of(at.stay.point.function).family != mpi::Family::io)
    lost = std::max(lost, time - begin - longest_transfer(*moved));
  tell(&Listener::lacks_cpu, at, time, lost);
}

inline void Tracker::end_stay(Location& at, int64_t time) {
  at.waits = waits_.end_stay(at);
  settle_cpu(at, std::max({at.stay.begin, at.waits[0].end, at.waits[1].end}), time);
  spans_.end_stay(at, time);
  stay_ends_.tell(at, time);
  at.is_in_mpi = false;
  at.from = at.stay.point;
}

[[gnu::noinline]] void Tracker::leave_runtime(Location& at, int64_t time, bool goes_on) {
  const RuntimeStay stay = teams_.leave_runtime(at, time);
  at.waits = {stay.wait, Wait{.partner = stay.forked_by, .end = stay.forked_at}};
  if (!goes_on) at.waits[1].end = time;
  settle_cpu(at, std::max({stay.begin, at.waits[0].end, at.waits[1].end}), time);
  spans_.end_runtime(at, time, stay, goes_on);
  tell(&Listener::runtime_ends, at, time);
  at.is_in_runtime = false;
  at.from = stay.next;
}

void Tracker::take(Location& at, int64_t time, step::NoCpu no_cpu) {
  WithoutCpu& own = without_cpu_[at.thread];
  own.found_at = time;
  if (at.is_in_mpi || at.is_in_runtime) {
    own.in_stay += no_cpu.length;
    return;
  }
  const int64_t length = time - own.since;
  const int64_t inside = length < shortest_preemption ? 0 : std::min(no_cpu.length, length);
  own.left_over = no_cpu.length - inside;
  own.since += inside;
  if (inside > 0) tell(&Listener::lacks_cpu, at, time, inside);
}

void Tracker::take(Location& at, int64_t time, const step::FileCallBegins& call) {
  if (at.is_in_mpi || at.is_in_runtime) return;
  spans_.end_piece(at, time);
  tell(&Listener::file_call_begins, at, call);
  at.file_call = call;
  without_cpu_[at.thread].since = time;
}

void Tracker::take(Location& at, int64_t time, event::FileCallEnds calls) {
  if (!at.is_in_file_call()) return;
  at.file_call.calls = calls.calls;
  at.file_call.bytes = std::max<int64_t>(int64_t{calls.bytes}, 0);
  spans_.end_piece(at, time);
  tell(&Listener::file_call_ends, at, time, at.file_call);
  at.file_call = {};
  without_cpu_[at.thread].since = time;
}

void Tracker::take(Location& at, int64_t time, const step::Gives& signal) {
  tell(&Listener::gives_signal, at, time, signal);
}

void Tracker::take(Location& at, int64_t time, const step::Needs& signal) {
  waits_.end(at, signal);
  tell(&Listener::needs_signal, at, time, signal);
}

void Tracker::take(Location& at, int64_t time, step::ThreadBegins /*begins*/) {
  spans_.start(at, time);
  tell(&Listener::thread_begins, at, time);
  without_cpu_[at.thread].since = time;
  at.is_alive = true;
}

void Tracker::take(Location& at, int64_t time, step::ThreadEnds /*ends*/) {
  outline_.bounds.note_thread_end(at.thread, time);
  if (at.is_in_runtime) leave_runtime(at, time, false);
  spans_.end_thread(at, time);
  tell(&Listener::thread_ends, at, time);
  at.regions.clear();
  at.is_alive = false;
}

[[gnu::flatten]] void Tracker::take(Location& at, int64_t time, const step::Enter& enter) {
  note_call(at, time, enter.point, false);
  if (enter.is_outermost && !at.is_in_mpi) {
    const Stay stay{time, enter.point};
    if (at.is_in_runtime) leave_runtime(at, time, true);
    waits_.begin_stay(at);
    end_stretch(at, time, stay.point);
    stay_begins_.tell(at, stay);
    at.stay = stay;
    at.is_in_mpi = true;
  }
  if (enter.is_outermost) at.stay.point = enter.point;
  Call call{enter.point, enter.visibility, time};
  call_begins_.tell(at, call);
  at.calls.push_back(std::move(call));
  at.is_alive = true;
}

[[gnu::flatten]] void Tracker::take(Location& at, int64_t time, const step::Leave& leave) {
  assert(!at.calls.empty() && at.calls.back().point.function == leave.function);
  Call& call = at.calls.back();
  call.exit = time;
  call.is_unfinished = leave.is_unfinished;
  call.file = leave.file;
  call.target = leave.target;
  note_call(at, time, call.point, !leave.is_unfinished);
  if (call.is_shown() && window_.has_time(call.entry)) {
    call.sent += leave.sent;
    call.received += leave.received;
  }
  if (leave.is_outermost && at.stay.has_polled && call.polls.empty())
    spans_.add_polls(at, call.point, time - call.entry);
  if (leave.is_outermost && !leave.keeps_polling) {
    at.stay.is_unfinished = leave.is_unfinished;
    end_stay(at, time);
  }
  call_ends_.tell(at, call);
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
  if (at.calls.size() == 1) spans_.add_polls(at, {polls.function, polls.site}, polls.nanoseconds);
  at.calls.back().polls.push_back(polls);
}

[[gnu::flatten]] void Tracker::take(Location& at, int64_t time, const step::Starts& transfer) {
  Call& call = at.calls.back();
  if (window_.has_time(time))
    (transfer.sends() ? call.sent : call.received) += transfer.message.bytes;
  if (transfer.sends() && transfer.message.id != 0)
    active_sends_.emplace(transfer.message.id, transfer);
  transfer_starts_.tell(at, time, transfer);
}

void Tracker::take(Location& at, int64_t time, step::Ends transfer) {
  without_cpu_[at.thread].add_moved(transfer.message.bytes);
  waits_.end(at, time, transfer);
  transfer_ends_.tell(at, time, transfer);
}

[[gnu::flatten]] void Tracker::take(Location& at, int64_t time, const step::Sent& sent) {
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
  without_cpu_[at.thread].add_moved(std::max(part.sent + part.received, part.others.bytes));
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
  if (at.is_in_mpi || at.is_in_runtime || at.is_paused) return;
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
  if (at.is_in_runtime && !is_in_runtime(state)) leave_runtime(at, time, true);
  if (!at.is_in_runtime && is_in_runtime(state) && !at.is_in_mpi) {
    take(at, time, event::FileCallEnds{1, 0});
    end_stretch(at, time, teams_.enter_runtime(at, time, state));
    at.is_in_runtime = true;
  }
  tell(&Listener::openmp_changes, at, time);
  at.openmp = state;
  at.uses_openmp = true;
}

void Tracker::take(Location& at, int64_t time, const task::Event& event) {
  const auto* lock = std::get_if<task::Lock>(&event);
  if (lock != nullptr && lock->is_openmps && !lock->is_taken && !at.is_in_mpi &&
      !at.is_in_runtime) {
    const Point release = teams_.release_of(at, lock->name);
    end_stretch(at, time, release);
    at.from = release;
  }
  teams_.apply(at, time, event);
  tell(&Listener::task_event, at, time, event);
}

}  // namespace weft
