#include "emulator/trace/share.hpp"

#include <malloc.h>

#include <numeric>

#include "emulator/workers/threads.hpp"

namespace weft {

Share::Share(const Trace& trace, const Workers& workers, bool needs_whole_looms)
    : worker(workers.index()), worker_count(workers.count()) {
  const bool divides_looms = workers.are_threads() && !needs_whole_looms;
  const auto unit_of = [&](ProcessId process) {
    return divides_looms ? uint32_t{process} : trace.processes[process].loom;
  };
  std::vector<double> sizes(divides_looms ? trace.processes.size() : trace.looms.size());
  for (const Thread& thread : trace.threads)
    sizes[unit_of(thread.process)] += static_cast<double>(thread.stored_bytes + 1);
  // A unit goes to the worker in whose share its middle lies.
  const double share = std::reduce(sizes.begin(), sizes.end()) / worker_count;
  std::vector<uint32_t> of_unit;
  for (double before = 0; const double size : sizes) {
    of_unit.push_back(
        std::min(static_cast<uint32_t>((before + size / 2) / share), worker_count - 1));
    before += size;
  }
  for (const ProcessId process : trace.processes.ids()) of_process_.add(of_unit[unit_of(process)]);
  for (const Thread& thread : trace.threads) of_thread_.add(of_process_[thread.process]);
  const auto own = [&]<class Id>(const Table<Id, uint32_t>& owners) {
    const auto [first, last] = std::equal_range(owners.begin(), owners.end(), worker);
    return Range<Id>{static_cast<Id>(first - owners.begin()),
                     static_cast<Id>(last - owners.begin())};
  };
  processes = own(of_process_);
  threads = own(of_thread_);
}

uint32_t team_size(const Trace& trace, const Workers& workers, int allowed_threads) {
  constexpr size_t min_streams = 128;
  if (!workers.is_alone()) return 1;
  const size_t units = trace.has_messages() ? trace.processes.size() : trace.looms.size();
  return std::max<size_t>(std::min<size_t>({thread_count(allowed_threads, 32), units,
                                            trace.threads.size() / min_streams}),
                          1);
}

void work_in_shares(uint32_t team, Anomalies& anomalies, Workers& workers,
                    const std::function<void(Anomalies&, Workers&)>& work) {
  if (team == 1) return work(anomalies, workers);
  std::vector<Anomalies> found(team - 1, anomalies.beside());
  work_as_team(team, [&](Workers& members) {
    work(members.is_first() ? anomalies : found[members.index() - 1], members);
  });
  for (const Anomalies& more : found) anomalies.interleave(more);
  malloc_trim(0);  // Each thread had a heap of its own, which no other reuses.
}

}  // namespace weft
