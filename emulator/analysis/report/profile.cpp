#include "emulator/analysis/report/profile.hpp"

#include <cmath>

namespace weft {

using Kind = Step::Kind;

Profile::Profile(const Trace& trace, const Selection& selection)
    : processes(trace.processes.size()),
      trace_(trace),
      selection_(selection),
      is_chosen_(selection.threads_of(trace)),
      rows_(trace.threads.size()),
      points_used_(trace.processes.size()) {}

uint32_t Profile::id_of(Point point) {
  const auto [id, is_new] = point_ids_.try_emplace(point.key(), points.size());
  if (is_new) {
    points.push_back(point);
    first_uses.emplace_back(UINT32_MAX, 0);
  }
  return id->second;
}

void Profile::count(uint32_t thread, Point point, const Tally& tally) {
  if (tally.calls == 0 && tally.time == 0) return;
  const uint32_t id = id_of(point), process = trace_.threads[thread].process;
  Tally& sum = grown(processes[process].calls, id);
  if (sum.calls == 0 && sum.time == 0)
    first_uses[id] = std::min(first_uses[id], {process, points_used_[process]++});
  sum += tally;
  rows_[thread].mpi += tally;
}

void Profile::leave(const Step& step) {
  Row& row = rows_[step.thread];
  Frame frame = row.frames.back();
  row.frames.pop_back();
  if (!frame.is_shown && !row.frames.empty())
    row.frames.back().own += {0, 0, frame.own.sent, frame.own.received};
  if (!frame.is_shown) return;
  const int64_t time = selection_.overlap(frame.entry, step.time);
  if (!row.frames.empty()) row.frames.back().own.time -= time;
  if (frame.is_folded) {
    // A run of polls that the window cuts counts in proportion.
    const int64_t length = step.time - frame.entry;
    const double share =
        length > 0 ? static_cast<double>(time) / static_cast<double>(length) : frame.own.calls;
    for (const Step& polls : row.polls) {
      const int64_t calls = std::llround(share * static_cast<double>(polls.count));
      count(step.thread, {polls.function, polls.site},
            {calls, std::llround(share * static_cast<double>(polls.duration))});
      process_of(step.thread).idle_polls += std::max<int64_t>(calls - 1, 0);
    }
    return row.polls.clear();
  }
  frame.own.time += time;
  if (frame.own.calls > 0 && step.comm == mpi::unknown_comm)
    frame.own += {0, 0, step.bytes, step.bytes_in};
  count(step.thread, frame.point, frame.own);
  if (step.id != 0) grown(process_of(step.thread).files, step.id) += frame.own;
}

void Profile::send(const Step& step) {
  if (step.is_paused) return;
  ++(step.id != 0 ? matched : unmatched_sends);
  sizes[std::bit_width(static_cast<uint64_t>(step.bytes))] += {1, step.bytes};
  if (step.id != 0)
    traffic[{trace_.rank_of(step.thread), trace_.rank_of(step.peer)}] += {1, step.bytes};
}

void Profile::end_region(uint32_t thread, int64_t time) {
  Row& row = rows_[thread];
  if (row.regions.empty()) return;
  const OpenRegion open = row.regions.back();
  row.regions.pop_back();
  Region& region = grown(process_of(thread).regions, open.id);
  region.entries += selection_.has_time(open.begin) ? 1 : 0;
  // A region inside itself would count twice.
  if (std::ranges::find(row.regions, open.id, &OpenRegion::id) != row.regions.end()) return;
  region.time += selection_.overlap(open.begin, time);
  const Tally& before = open.mpi_before;
  region.mpi += {row.mpi.calls - before.calls, row.mpi.time - before.time,
                 row.mpi.sent - before.sent, row.mpi.received - before.received};
}

void Profile::apply(const Step& step) {
  if (!is_chosen_[step.thread]) return;
  Row& row = rows_[step.thread];
  const bool counts = selection_.has_time(step.time);
  switch (step.kind) {
    case Kind::enter:
      return row.frames.push_back({{step.function, step.site},
                                   step.time,
                                   {counts ? 1 : 0},
                                   step.visibility == mpi::Visibility::shown});
    case Kind::leave:
      return leave(step);
    case Kind::polls:
      row.frames.back().is_folded = true;
      return row.polls.push_back(step);
    case Kind::send:
      if (!counts) return;
      row.frames.back().own.sent += step.bytes;
      return send(step);
    case Kind::post:
      if (!counts) return;
      row.frames.back().own.received += step.bytes;
      unmatched_receives += step.id == 0 ? 1 : 0;
      return;
    case Kind::join:
      if (counts) row.frames.back().own += {0, 0, step.bytes, step.bytes_in};
      return;
    case Kind::region_begins:
      process_of(step.thread).marks += counts ? 2 : 0;
      return row.regions.push_back({static_cast<uint32_t>(step.id), step.time, row.mpi});
    case Kind::region_ends:
      return end_region(step.thread, step.time);
    case Kind::thread_ends:
      while (!row.regions.empty()) end_region(step.thread, step.time);
      return;
    case Kind::openmp_state:
      process_of(step.thread).marks += counts ? 1 : 0;
      return;
    case Kind::flush:
      process_of(step.thread).flush_time +=
          selection_.overlap(step.time - step.duration, step.time);
      return;
    default:
      return;
  }
}

void Profile::finish(int64_t time) {
  for (uint32_t thread = 0; thread < rows_.size(); ++thread) {
    while (!rows_[thread].regions.empty()) end_region(thread, time);
  }
}

}  // namespace weft
