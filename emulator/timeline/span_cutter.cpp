#include "emulator/timeline/span_cutter.hpp"

#include <cmath>

#include "emulator/text/text.hpp"
#include "emulator/workers/numbering_exchange.hpp"

namespace weft {

namespace {

[[gnu::noinline]] void sort_by_length(std::vector<std::pair<Point, int64_t>>& polls) {
  std::ranges::stable_sort(polls, {}, &std::pair<Point, int64_t>::second);
}

}  // namespace

void SpanCutter::give(const Span& span, const Wait& wait) {
  if (!share_.is_all()) return held_.push_back({span, wait});
  audience_.tell(span, wait);
}

[[gnu::noinline]] ActivityId SpanCutter::number_anew(const Activity& activity) {
  return outline_.activities.add(activity);
}

ActivityId SpanCutter::number(const Activity& activity) {
  const uint64_t mixed = (3 * activity.from.key() + activity.to.key()) * 0x9e3779b97f4a7c15;
  Recent& recent = recent_[((mixed >> 56) + activity.region) % recent_.size()];
  if (recent.activity != activity) recent = {activity, number_anew(activity)};
  return recent.id;
}

void SpanCutter::settle(Workers& workers) {
  outline_.activities.agree(workers);
  for (auto& [span, wait] : held_) {
    span.activity = outline_.activities.common(share_.worker, span.activity);
    audience_.tell(span, wait);
  }
  held_.clear();
}

void SpanCutter::emit(ThreadId thread, int64_t end, ActivityId activity, State state,
                      const Wait& wait, ThreadId idle_for) {
  const Bounds& bounds = outline_.bounds;
  const int64_t begin = std::max(rows_[thread].since, bounds.begin());
  assert(end >= rows_[thread].since);
  rows_[thread].since = end;
  end = std::min(end, bounds.end_of(thread));
  if (begin < end)
    give({thread, activity, begin, end, state, std::min(wait.partner, idle_for)}, wait);
}

[[gnu::noinline]] void SpanCutter::start(const Location& at, int64_t time) {
  Row& row = rows_[at.thread];
  if (row.is_alive || !is_wanted_) return;
  row.is_alive = true;
  // A rank counts from the common start, even if its recording began later. From the run's first
  // event, that time is its launch.
  if (at.is_main() && outline_.bounds.is_whole() && row.since == 0) {
    const Activity launch{Activity::Kind::call, {}, {mpi::Function::MPI_Init_}};
    emit(at.thread, time, number(launch), State::overhead);
  }
  row.since = row.pieces_end = at.is_main() ? row.since : time;
}

void SpanCutter::end_piece(const Location& at, int64_t time) {
  Row& row = rows_[at.thread];
  if (at.is_in_mpi || at.is_in_runtime || !row.is_alive) return;
  const Piece piece{time - row.pieces_end, at.region(), at.is_paused, at.file_call.point};
  row.pieces_end = time;
  // Past this many, the pieces keep their sums but lose their order.
  constexpr size_t max_in_order = 256;
  const auto same = row.pieces.size() < max_in_order
                        ? row.pieces.end()
                        : std::ranges::find_if(row.pieces, [&](const Piece& other) {
                            return other.region == piece.region &&
                                   other.is_paused == piece.is_paused &&
                                   other.file_call == piece.file_call;
                          });
  if (same != row.pieces.end()) {
    same->length += piece.length;
  } else if (piece.length > 0) {
    row.pieces.push_back(piece);
  }
}

[[gnu::noinline]] void SpanCutter::end_compute(const Location& at, int64_t time, Point to) {
  Row& row = rows_[at.thread];
  end_piece(at, time);
  for (const Piece& piece : row.pieces) {
    const auto kind = piece.is_paused ? Activity::Kind::paused : Activity::Kind::compute;
    const bool is_io = piece.file_call.function != mpi::Function::none && !piece.is_paused;
    emit(at.thread, row.since + piece.length,
         number(is_io ? Activity{Activity::Kind::io, {}, piece.file_call, piece.region}
                      : Activity{kind, at.from, to, piece.region}),
         piece.is_paused ? State::unrecorded : State::running);
  }
  row.pieces.clear();
}

void SpanCutter::end_stretch(const Location& at, int64_t time, Point to) {
  const Row& row = rows_[at.thread];
  if (!row.is_alive) start(at, time);
  // Most stretches are one piece of the program's own code.
  if (!row.is_alive || !row.pieces.empty() || at.is_paused || at.is_in_file_call() ||
      at.is_in_mpi || at.is_in_runtime)
    return end_compute(at, time, to);
  const int64_t length = time - std::exchange(rows_[at.thread].pieces_end, time);
  if (length > 0)
    emit(at.thread, row.since + length, number({Activity::Kind::compute, at.from, to, at.region()}),
         State::running);
}

[[gnu::noinline]] void SpanCutter::add_polls(const Location& at, Point point, int64_t time) {
  auto& polls = rows_[at.thread].polls;
  const auto known = std::ranges::find(polls, point, &std::pair<Point, int64_t>::first);
  if (known != polls.end()) {
    known->second += time;
  } else if (is_wanted_) {
    polls.emplace_back(point, time);
  }
}

// The calls of a loop of polls share its time as they took it. Its waits go to the longest.
void SpanCutter::end_stay(const Location& at, int64_t time) {
  if (!is_wanted_) return;
  Row& row = rows_[at.thread];
  const Stay& stay = at.stay;
  const auto activity_of = [&](Point point) {
    return number(Activity{Activity::Kind::call, {}, point, at.region()});
  };
  if (row.polls.size() > 1) sort_by_length(row.polls);
  const ActivityId activity = activity_of(row.polls.empty() ? stay.point : row.polls.back().first);
  for (const Wait& wait : at.waits) {
    if (wait.partner != no_thread) emit(at.thread, wait.end, activity, State::blocked, wait);
  }
  const bool is_stuck =
      stay.is_unfinished && !mpi::semantics_of(stay.point.function).returns_at_once;
  int64_t in_polls = 0;
  for (const auto& [point, own] : row.polls) in_polls += own;
  for (size_t i = 0; i + 1 < row.polls.size(); ++i) {
    const auto [point, own] = row.polls[i];
    const double share = ratio(own, std::exchange(in_polls, in_polls - own));
    emit(at.thread, row.since + std::llround(share * static_cast<double>(time - row.since)),
         activity_of(point), State::overhead);
  }
  emit(at.thread, time, activity, is_stuck ? State::blocked : State::overhead);
  row.polls.clear();
  row.pieces_end = time;
}

void SpanCutter::end_runtime(const Location& at, int64_t time, const RuntimeStay& stay,
                             bool goes_on) {
  Row& row = rows_[at.thread];
  if (!row.is_alive) return;
  const auto activity_of = [&](Point region, Point construct) {
    const auto kind = at.is_paused ? Activity::Kind::paused : Activity::Kind::openmp;
    return number(Activity{kind, region, construct, at.region()});
  };
  const State state = at.is_paused ? State::unrecorded : State::running;
  const Point idle{function_of(Construct::idle)};
  // The last to reach a barrier has no partner, and is not idle until then.
  if (stay.wait.end > row.since)
    emit(at.thread, stay.wait.end, activity_of(stay.region, stay.construct), state,
         at.is_paused ? Wait{} : stay.wait);
  if (stay.forked_by != no_thread && stay.forked_at > row.since)
    emit(at.thread, stay.forked_at, activity_of({}, idle), state, {}, stay.forked_by);
  emit(at.thread, time,
       stay.forked_by != no_thread ? activity_of(stay.next, stay.next)
       : goes_on || at.is_main()   ? activity_of(stay.region, stay.construct)
                                   : activity_of({}, idle),
       state);
  row.pieces_end = time;
}

void SpanCutter::end_thread(const Location& at, int64_t time) {
  if (at.is_in_mpi) return;
  end_compute(at, time, {});
  rows_[at.thread].is_alive = false;
}

bool SpanCutter::has_passed(const Location& at, int64_t time) const {
  const Row& row = rows_[at.thread];
  return !row.is_alive || row.since >= time ||
         (!at.is_in_mpi && at.from.function == mpi::Function::none);
}

void SpanCutter::finish(const Location& at) {
  const Bounds& bounds = outline_.bounds;
  if (rows_[at.thread].is_alive && !at.is_in_mpi) end_compute(at, bounds.end(), {});
  // A rank that is done idles until the last is.
  const int64_t done = std::max(bounds.end_of(at.thread), bounds.begin());
  if (!is_wanted_ || !at.is_main() || done >= bounds.end()) return;
  const Activity last{Activity::Kind::call, {}, bounds.last_call(at.thread)};
  give({at.thread, number(last), done, bounds.end(), State::blocked}, {});
}

}  // namespace weft
