#include "emulator/run/periods.hpp"

namespace weft {
namespace {

std::vector<int64_t> list_checkpoints(const Trace& trace, int64_t origin) {
  std::vector<int64_t> times;
  for (const Process& process : trace.processes) {
    if (!process.checkpoint_before) continue;
    for (int64_t time = process.checkpoint_before(never); time > process.kept_from;
         time = process.checkpoint_before(time - 1))
      times.push_back(trace.looms[process.loom].clock(time) - origin);
  }
  std::ranges::sort(times);
  return times;
}

}  // namespace

// Ranks that work in step make their checkpoints at nearly one time, and a long gap follows. An
// eighth of that lets the calls end that were under way, and a period reads little before its
// start.
std::vector<int64_t> find_seams(const Trace& trace, int64_t origin, size_t checkpoints,
                                size_t periods) {
  std::vector<int64_t> times = list_checkpoints(trace, origin), seams;
  const size_t choices = trace.processes.size();
  if (times.size() <= checkpoints) return seams;
  // The run ends before the next checkpoints, which at this pace would come here.
  const int64_t end = 2 * times.back() - times[times.size() - 1 - choices];
  times.push_back(end);
  const auto divide_until = [&](int64_t time) {
    const int64_t begin = seams.empty() ? 0 : seams.back();
    const int64_t length = (time - begin) / static_cast<int64_t>(periods);
    for (size_t i = 1; i <= periods && length > 0; ++i)
      seams.push_back(begin + static_cast<int64_t>(i) * length);
  };
  const auto gap_after = [&](size_t i) { return times[i + 1] - times[i]; };
  for (size_t first = checkpoints - choices; first + choices < times.size();) {
    size_t best = first;
    for (size_t i = first; i < first + choices; ++i) {
      if (gap_after(i) > gap_after(best)) best = i;
    }
    divide_until(times[best] + gap_after(best) / 8);
    first = best + 1 + checkpoints - choices;
  }
  divide_until(end);
  return seams;
}

mpi::Run part_of_run(const mpi::Run& whole, int64_t origin, int64_t from, int64_t until,
                     Anomalies& anomalies) {
  mpi::Run part{whole.trace};
  for (Process& process : part.trace.processes) {
    const ClockCorrection& clock = whole.trace.looms[process.loom].clock;
    if (process.checkpoint_before && from > 0)
      process.start =
          process.checkpoint_before(clock.undo(origin + from) - ClockCorrection::rounding);
    if (until != never) process.defines_until = clock.undo(origin + until);
  }
  part.definitions = mpi::read_definitions(part.trace, anomalies, Workers::alone());
  part.definitions.modules = whole.definitions.modules;
  return part;
}

}  // namespace weft
