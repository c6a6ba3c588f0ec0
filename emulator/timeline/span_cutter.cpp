#include "emulator/timeline/span_cutter.hpp"

#include "emulator/workers/numbering_exchange.hpp"

namespace weft {

void SpanCutter::give(const Span& span, const Wait& wait) {
  if (!share_.is_all()) return held_.push_back({span, wait});
  for (Listener* listener : listeners_) listener->span(span, wait);
}

void SpanCutter::settle(Workers& workers) {
  outline_.activities.agree(workers);
  for (auto& [span, wait] : held_) {
    span.activity = outline_.activities.common(share_.worker, span.activity);
    for (Listener* listener : listeners_) listener->span(span, wait);
  }
  held_.clear();
}

void SpanCutter::emit(ThreadId thread, int64_t end, ActivityId activity, State state,
                      const Wait& wait) {
  const Bounds& bounds = outline_.bounds;
  const int64_t begin = std::max(rows_[thread].since, bounds.begin());
  assert(end >= rows_[thread].since);
  rows_[thread].since = end;
  end = std::min(end, bounds.end_of(thread));
  if (begin < end) give({thread, activity, begin, end, state, wait.partner}, wait);
}

void SpanCutter::start(const Location& at, int64_t time) {
  Row& row = rows_[at.thread];
  if (row.is_alive || !is_wanted_) return;
  row.is_alive = true;
  // A rank counts from the common start, even if its recording began later.
  row.since = row.pieces_end = at.is_main() ? row.since : time;
}

void SpanCutter::end_piece(const Location& at, int64_t time) {
  Row& row = rows_[at.thread];
  if (at.is_in_mpi || !row.is_alive) return;
  const Piece piece{time - row.pieces_end, at.region(), at.is_paused};
  row.pieces_end = time;
  // Past this many, the pieces keep their sums but lose their order.
  constexpr size_t max_in_order = 256;
  const auto same =
      row.pieces.size() < max_in_order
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

void SpanCutter::end_compute(const Location& at, int64_t time, Point to) {
  Row& row = rows_[at.thread];
  end_piece(at, time);
  for (const Piece& piece : row.pieces) {
    const auto kind = piece.is_paused ? Activity::Kind::paused : Activity::Kind::compute;
    emit(at.thread, row.since + piece.length,
         outline_.activities.add(Activity{kind, row.from, to, piece.region}),
         piece.is_paused ? State::unrecorded : State::running);
  }
  row.pieces.clear();
}

void SpanCutter::begin_stay(const Location& at, const Stay& stay) {
  start(at, stay.begin);
  end_compute(at, stay.begin, stay.point);
}

void SpanCutter::end_stay(const Location& at, int64_t time, const std::array<Wait, 2>& waits) {
  if (!is_wanted_) return;
  const Stay& stay = at.stay;
  const ActivityId activity =
      outline_.activities.add(Activity{Activity::Kind::call, {}, stay.point, at.region()});
  for (const Wait& wait : waits) {
    if (wait.partner != no_thread) emit(at.thread, wait.end, activity, State::blocked, wait);
  }
  const bool is_stuck =
      stay.is_unfinished && !mpi::semantics_of(stay.point.function).returns_at_once;
  emit(at.thread, time, activity, is_stuck ? State::blocked : State::overhead);
  rows_[at.thread].from = stay.point;
  rows_[at.thread].pieces_end = time;
}

void SpanCutter::end_thread(const Location& at, int64_t time) {
  if (at.is_in_mpi) return;
  end_compute(at, time, {});
  rows_[at.thread].is_alive = false;
}

bool SpanCutter::has_passed(const Location& at, int64_t time) const {
  const Row& row = rows_[at.thread];
  return !row.is_alive || row.since >= time ||
         (!at.is_in_mpi && row.from.function == mpi::Function::none);
}

void SpanCutter::finish(const Location& at) {
  const Bounds& bounds = outline_.bounds;
  if (rows_[at.thread].is_alive && !at.is_in_mpi) end_compute(at, bounds.end(), {});
  // A rank that is done idles until the last is.
  const int64_t done = std::max(bounds.end_of(at.thread), bounds.begin());
  if (!is_wanted_ || !at.is_main() || done >= bounds.end()) return;
  const Activity last{Activity::Kind::call, {}, bounds.last_call(at.thread)};
  give({at.thread, outline_.activities.add(last), done, bounds.end(), State::blocked}, {});
}

}  // namespace weft
