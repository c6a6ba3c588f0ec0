#include "emulator/analysis/report/profile.hpp"

#include <cmath>

#include "emulator/text/text.hpp"

namespace weft {

uint32_t Profile::Sums::index_of(Point point) {
  const auto [index, is_new] = point_indices.try_emplace(point.key(), points.size());
  if (is_new) {
    points.push_back(point);
    first_uses.emplace_back(no_process, 0);
  }
  return index->second;
}

void Profile::Sums::merge(Sums& next) {
  std::vector<uint32_t> indices;
  for (size_t i = 0; i < next.points.size(); ++i) {
    const uint32_t index = indices.emplace_back(index_of(next.points[i]));
    first_uses[index] = std::min(first_uses[index], next.first_uses[i]);
  }
  for (OfProcess& process : next.processes) {
    const std::vector<Tally> calls = std::exchange(process.calls, {});
    for (size_t i = 0; i < calls.size(); ++i) grown(process.calls, indices[i]) = calls[i];
  }
  processes.merge(next.processes);
  matched += next.matched;
  partner_dropped += next.partner_dropped;
  unmatched_sends += next.unmatched_sends;
  unmatched_receives += next.unmatched_receives;
  for (size_t bits = 0; bits < sizes.size(); ++bits) sizes[bits] += next.sizes[bits];
  for (const auto& [ranks, flow] : next.traffic) traffic[ranks] += flow;
}

Profile::Profile(const Trace& trace, const Share& share, const Selection& selection,
                 const Outline& outline)
    : sums{Table<ProcessId, OfProcess>(share.processes)},
      trace_(trace),
      selection_(selection),
      outline_(outline),
      is_chosen_(selection.threads_of(trace)),
      mpi_so_far_(share.threads) {}

void Profile::count(At at, Point point, const Tally& tally) {
  if (tally.calls == 0 && tally.time == 0) return;
  const uint32_t index = sums.index_of(point);
  OfProcess& process = sums.processes[at.process];
  Tally& sum = grown(process.calls, index);
  if (sum.calls == 0 && sum.time == 0)
    sums.first_uses[index] = std::min(sums.first_uses[index], {at.process, process.points_used++});
  sum += tally;
  mpi_so_far_[at.thread] += tally;
}

// A run of polls that the window cuts counts in proportion.
void Profile::count_polls(At at, const Call& call) {
  const int64_t length = call.exit - call.entry;
  const double share = length > 0 ? ratio(selection_.overlap(call.entry, call.exit), length)
                       : selection_.has_time(call.entry) ? 1
                                                         : 0;
  for (const mpi::Polls& polls : call.polls) {
    const int64_t calls = std::llround(share * static_cast<double>(polls.count));
    count(at, {polls.function, polls.site},
          {calls, std::llround(share * static_cast<double>(polls.nanoseconds))});
    sums.processes[at.process].idle_polls += std::max<int64_t>(calls - 1, 0);
  }
}

void Profile::call_ends(At at, const Call& call) {
  if (!is_chosen_[at.thread] || !call.is_shown()) return;
  if (!call.polls.empty()) return count_polls(at, call);
  const Tally own{selection_.has_time(call.entry) ? 1 : 0,
                  selection_.overlap(call.entry, call.exit) - call.inner_time, call.sent,
                  call.received};
  count(at, call.point, own);
  if (call.file != no_file) grown(sums.processes[at.process].files, call.file) += own;
  if (call.target.process == no_process) return;
  const Rank origin = trace_.rank_of(at.thread),
             target = trace_.processes[call.target.process].world_rank;
  if (call.sent > 0) sums.traffic[{origin, target}] += {1, call.sent};
  if (call.received > 0) sums.traffic[{target, origin}] += {1, call.received};
}

void Profile::file_call_ends(At at, int64_t time, const FileCall& call) {
  const bool counts = selection_.has_time(call.entry);
  const bool writes = call.point.function == function_of(Construct::write);
  const Tally own{counts ? call.calls : 0, selection_.overlap(call.entry, time),
                  counts && writes ? call.bytes : 0, counts && !writes ? call.bytes : 0};
  if (!is_chosen_[at.thread] || (own.calls == 0 && own.time == 0)) return;
  OfProcess& process = sums.processes[at.process];
  grown(process.files, call.file) += own;
  FileSite& site =
      process.file_sites.try_emplace(call.point.key(), FileSite{{}, call.file}).first->second;
  site.tally += own;
  site.has_other_files = site.has_other_files || site.file != call.file;
  process.marks += 2 * own.calls;
}

void Profile::sample(At at, int64_t time, const Sample& /*sample*/) {
  if (is_chosen_[at.thread] && selection_.has_time(time)) ++sums.processes[at.process].samples;
}

void Profile::transfer_starts(At at, int64_t time, const Transfer& transfer) {
  const Message& message = transfer.message;
  if (!is_chosen_[at.thread] || !selection_.has_time(time) || message.is_paused) return;
  if (message.id == 0)
    ++(message.is_partner_dropped ? sums.partner_dropped
       : transfer.sends()         ? sums.unmatched_sends
                                  : sums.unmatched_receives);
  if (!transfer.sends()) return;
  sums.sizes[std::bit_width(static_cast<uint64_t>(message.bytes))] += {1, message.bytes};
  if (message.id == 0) return;
  ++sums.matched;
  sums.traffic[{trace_.rank_of(at.thread), trace_.rank_of(transfer.peer())}] += {1, message.bytes};
}

// A region inside itself would count twice.
void Profile::region_begins(At at, const Region& region) {
  if (!is_chosen_[at.thread]) return;
  OfProcess& process = sums.processes[at.process];
  OfRegion& own = grown(process.regions, region.label);
  if (selection_.has_time(region.begin)) {
    own.entries += region.is_resumed ? 0 : 1;
    process.marks += 2;
  }
  if (!region.is_recursive) own.mpi += -mpi_so_far_[at.thread];
}

void Profile::region_ends(At at, int64_t time, const Region& region) {
  if (!is_chosen_[at.thread] || region.is_recursive) return;
  OfRegion& own = sums.processes[at.process].regions[region.label];
  own.time += selection_.overlap(region.begin, time);
  own.mpi += mpi_so_far_[at.thread];
}

void Profile::thread_ends(At at, int64_t time) {
  for (const Region& region : at.regions) region_ends(at, time, region);
}

void Profile::openmp_changes(At at, int64_t time) {
  if (is_chosen_[at.thread] && selection_.has_time(time)) ++sums.processes[at.process].marks;
}

void Profile::flush(At at, int64_t begin, int64_t end) {
  if (is_chosen_[at.thread])
    sums.processes[at.process].flush_time += selection_.overlap(begin, end);
}

void Profile::finish(Workers& /*workers*/) {
  for (const Location& at : outline_.locations) thread_ends(at, outline_.reached);
}

}  // namespace weft
