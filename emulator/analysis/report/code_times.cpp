#include "emulator/analysis/report/code_times.hpp"

namespace weft {

void CodeTimes::Sums::merge(Sums& next) {
  processes.merge(next.processes);
  for (size_t stack = 0; stack < next.stacks.size(); ++stack)
    grown(stacks, stack) += next.stacks[stack];
}

CodeTimes::CodeTimes(const Trace& trace, const Share& share, const Selection& selection,
                     const Outline& outline)
    : sums{Table<ProcessId, ByStretch>(share.processes)},
      selection_(selection),
      outline_(outline),
      is_chosen_(selection.threads_of(trace)),
      rows_(share.threads) {}

void CodeTimes::sample(At at, int64_t time, const Sample& sample) {
  const Bounds& bounds = outline_.bounds;
  if (!is_chosen_[at.thread] || !selection_.has_time(time) || time < bounds.begin() ||
      time >= bounds.end_of(at.thread))
    return;
  grown(sums.stacks, sample.stack) += {sample.cpu_time, 1};
  Row& row = rows_[at.thread];
  if (!at.is_in_runtime) row.pending[{at.region(), sample.function}] += sample.cpu_time;
  if (sample.function != row.first_in_row.function) end_row(row);
  if (row.in_row++ == 0) row.first_in_row = sample;
}

void CodeTimes::end_row(Row& row) {
  if (row.in_row == 0) return;
  sums.stacks[row.first_in_row.stack].variance += row.first_in_row.variance(false, row.in_row > 1);
  row.in_row = 0;
}

void CodeTimes::end_stretch(At at, Point to) {
  Row& row = rows_[at.thread];
  if (row.in_row == 0) return;
  end_row(row);
  for (const auto& [key, time] : row.pending)
    sums.processes[at.process][{{Activity::Kind::compute, at.from, to, key.first}, key.second}] +=
        time;
  row.pending.clear();
}

}  // namespace weft
