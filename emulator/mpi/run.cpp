#include "emulator/mpi/run.hpp"

#include <absl/cleanup/cleanup.h>
#include <malloc.h>
#include <tbb/info.h>

#include <algorithm>

#include "emulator/workers/thread_team.hpp"

namespace weft::mpi {

uint32_t team_size(const Trace& trace, int allowed_threads) {
  constexpr size_t least_streams = 128, largest = 32;
  if (!trace.workers->is_alone()) return 1;
  const size_t allowed = allowed_threads > 0 ? allowed_threads : tbb::info::default_concurrency();
  return std::max<size_t>(
      std::min({allowed, largest, trace.looms.size(), trace.threads.size() / least_streams}), 1);
}

void share_among_threads(Run& run, uint32_t threads, Anomalies& anomalies,
                         const std::function<void(Run&, Anomalies&)>& work) {
  if (threads == 1) return work(run, anomalies);
  std::vector<Run> copies(threads - 1, run);
  std::vector<Anomalies> found(threads - 1, Anomalies(anomalies.is_strict()));
  const absl::Cleanup take_back = [&] { run.trace.share_out(Workers::alone()); };
  work_as_team(threads, [&](Workers& workers) {
    Run& own = workers.is_first() ? run : copies[workers.index() - 1];
    own.trace.share_out(workers);
    work(own, workers.is_first() ? anomalies : found[workers.index() - 1]);
  });
  for (const Anomalies& more : found) anomalies.add_all(more);
  malloc_trim(0);  // Each thread had a heap of its own, which no other reuses.
}

}  // namespace weft::mpi
