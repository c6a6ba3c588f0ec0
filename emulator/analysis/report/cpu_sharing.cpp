#include "emulator/analysis/report/cpu_sharing.hpp"

#include "emulator/text/text.hpp"

namespace weft {

// Only a thread that has waited for a CPU has told which it may use, and only such a one competes.
std::string explain_lack_of_cpus(const Measurement& measured,
                                 std::span<const ProcessId> processes) {
  const Trace& trace = measured.run.trace;
  const auto delay_of = [&](ThreadId thread) {
    const StateTimes::OfThread& own = measured.times.threads[thread];
    return own.no_cpu + own.no_cpu_in_mpi + own.no_cpu_in_runtime;
  };
  ThreadId worst = trace.threads_of(processes[0]).first;
  for (const ProcessId process : processes) {
    for (const ThreadId thread : trace.threads_of(process))
      worst = std::ranges::max(worst, thread, {}, delay_of);
  }
  if (const double quota = trace.process_of(worst).cpu_quota; quota > 0)
    return fmt::format("a cgroup's quota allows only {:g} {}", quota, quota == 1 ? "CPU" : "CPUs");

  const Loom& loom = trace.loom_of(worst);
  const auto [cpus, first, last] = measured.times.threads[worst].allowed_cpus;
  std::set<int> ranks;
  int64_t threads = 0;
  for (const ThreadId thread : trace.threads.ids()) {
    const StateTimes::OfThread& own = measured.times.threads[thread];
    if (trace.loom_of(thread).host != loom.host || own.allowed_cpus.count == 0 ||
        own.allowed_cpus.first < first || own.allowed_cpus.last > last ||
        (!own.uses_openmp && !measured.outline.bounds.is_main(thread)))
      continue;
    ranks.insert(trace.rank_of(thread));
    ++threads;
  }
  if (threads <= cpus)
    return fmt::format(
        "other processes, or threads that weft does not follow, compete for the CPUs of {}",
        loom.name);
  const std::string of_ranks = name_ranks({ranks.begin(), ranks.end()});
  const std::string who =
      threads == std::ssize(ranks) ? of_ranks : fmt::format("{} threads of {}", threads, of_ranks);
  if (cpus >= std::ssize(loom.cpus))
    return fmt::format("{} run on {}, which has only {}", who, loom.name, counted(cpus, "CPU"));
  if (cpus == 1)
    return fmt::format("{} share one CPU: they are bound to CPU {} of {}", who, first, loom.name);
  return fmt::format("{} share {} CPUs: they are bound to CPUs {} to {} of {}", who, cpus, first,
                     last, loom.name);
}

}  // namespace weft
