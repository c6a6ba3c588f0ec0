#include "emulator/timeline/timeline.hpp"

namespace weft {

using Kind = Step::Kind;

Timeline::Timeline(const mpi::Run& run, SpanListener& listener)
    : bounds(run.trace),
      trace_(run.trace),
      listener_(listener),
      waits_(run),
      rows_(run.trace.threads.size()) {}

void Timeline::emit(uint32_t thread, int64_t end, ActivityId activity, State state,
                    const Wait& wait) {
  const Span span{thread,
                  activity,
                  std::max(std::exchange(rows_[thread].since, end), bounds.begin()),
                  std::min(end, bounds.end_of(thread)),
                  state,
                  wait.partner};
  if (span.begin < span.end) listener_.span(span, wait);
}

void Timeline::start(uint32_t thread, int64_t time) {
  Row& row = rows_[thread];
  if (std::exchange(row.is_alive, true)) return;
  // A rank counts from the common start, even if its recording began later.
  row.since = row.pieces_end = bounds.is_main(thread) ? row.since : time;
}

void Timeline::end_piece(Row& row, int64_t time) {
  if (row.is_in_call || !row.is_alive) return;
  const Piece piece{time - std::exchange(row.pieces_end, time),
                    row.regions.empty() ? 0 : row.regions.back(), row.is_paused};
  // Past this many, the pieces keep their sums but lose their order.
  constexpr size_t most_in_order = 256;
  const auto same =
      row.pieces.size() < most_in_order
          ? row.pieces.end()
          : std::ranges::find_if(row.pieces, [&](const Piece& other) {
              return other.region == piece.region && other.is_paused == piece.is_paused;
            });
  if (same != row.pieces.end()) {
    same->length += piece.length;
  } else if (piece.length > 0) {
    row.pieces.push_back(piece);
  }
}

void Timeline::end_compute(uint32_t thread, int64_t time, Point to) {
  Row& row = rows_[thread];
  end_piece(row, time);
  for (const Piece& piece : row.pieces) {
    const auto kind = piece.is_paused ? Activity::Kind::paused : Activity::Kind::compute;
    emit(thread, row.since + piece.length, activities.find({kind, row.from, to, piece.region}),
         piece.is_paused ? State::unrecorded : State::running);
  }
  row.pieces.clear();
}

void Timeline::enter(const Step& step) {
  Row& row = rows_[step.thread];
  start(step.thread, step.time);
  if (row.depth++ > 0) return;
  row.at = {step.function, step.site};
  if (row.is_in_call) return;
  waits_.enter(step.thread, step.time);
  end_compute(step.thread, step.time, row.at);
  row.is_in_call = true;
}

void Timeline::leave(const Step& step) {
  Row& row = rows_[step.thread];
  if (--row.depth > 0 || step.keeps_polling) return;
  const mpi::Semantics& semantics = mpi::semantics_of(step.function);
  const ActivityId activity = activities.find(
      {Activity::Kind::call, {}, row.at, row.regions.empty() ? 0 : row.regions.back()});
  for (const Wait& wait : waits_.leave(step.thread)) {
    if (wait.partner != Step::no_thread)
      emit(step.thread, wait.end, activity, State::blocked, wait);
  }
  emit(step.thread, step.time, activity,
       step.is_unfinished && !semantics.returns_at_once ? State::blocked : State::overhead);
  row.is_in_call = false;
  row.from = row.at;
  row.pieces_end = step.time;
}

void Timeline::apply(const Step& step) {
  Row& row = rows_[step.thread];
  bounds.apply(step);
  const bool is_exact = step.visibility != mpi::Visibility::paused;
  switch (step.kind) {
    case Kind::enter:
      if (is_exact) enter(step);
      return;
    case Kind::leave:
      if (is_exact) leave(step);
      return;
    case Kind::sent:
    case Kind::received:
    case Kind::probed:
    case Kind::joined:
      return waits_.apply(step);
    case Kind::thread_begins:
      return start(step.thread, step.time);
    case Kind::thread_ends:
      if (row.is_in_call) return;
      end_compute(step.thread, step.time, {});
      row.is_alive = false;
      return;
    case Kind::region_begins:
      end_piece(row, step.time);
      return row.regions.push_back(step.id);
    case Kind::region_ends:
      end_piece(row, step.time);
      if (!row.regions.empty()) row.regions.pop_back();
      return;
    case Kind::recording:
      end_piece(row, step.time);
      row.is_paused = step.id == 0;
      return;
    default:
      return;
  }
}

bool Timeline::has_passed(int64_t time) const {
  return !trace_.workers->any(
      !std::ranges::all_of(trace_.own_threads.of(rows_), [&](const Row& row) {
        return !row.is_alive || row.since >= time ||
               (!row.is_in_call && row.from.function == mpi::Function::none);
      }));
}

void Timeline::finish(int64_t time) {
  bounds.finish(time);
  for (const uint32_t thread : trace_.own_threads) {
    Row& row = rows_[thread];
    if (row.is_alive && !row.is_in_call) {
      row.is_paused = row.is_paused || trace_.process_of(thread).ending == Ending::unrecorded;
      end_compute(thread, bounds.end(), {});
    }
    // A rank that is done idles until the last is.
    const int64_t done = std::max(bounds.end_of(thread), bounds.begin());
    if (!bounds.is_main(thread) || done >= bounds.end()) continue;
    listener_.span({thread, activities.find({Activity::Kind::call, {}, bounds.last_call(thread)}),
                    done, bounds.end(), State::blocked},
                   {});
  }
}

int64_t follow_steps(Steps& steps, const Timeline& timeline, int64_t until,
                     const std::function<bool(std::span<const Step>)>& take) {
  while (steps.next() && take(steps.batch())) {
    const int64_t frontier = steps.frontier();
    if (frontier > until && frontier != never && timeline.has_passed(until)) {
      steps.stop();
      return frontier;
    }
  }
  return steps.duration();
}

}  // namespace weft
