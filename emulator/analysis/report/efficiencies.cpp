#include "emulator/analysis/report/efficiencies.hpp"

#include <cmath>
#include <numeric>

#include "emulator/text/text.hpp"

namespace weft {
namespace {

// BSC's tools take the state Running, which leaves out flushes and calls on files.
int64_t useful_time(const Measurement& measured, ThreadId thread, bool is_hybrid) {
  if (measured.window.is_whole) return measured.row_states[thread][extrae::running];
  const StateTimes::OfThread& times = measured.times.threads[thread];
  return is_hybrid ? times.work : times.states[State::running];
}

// BSC's tools measure it on a replay, in which a rank also computes until its first event.
double serialisation_as_at_bsc(const Measurement& measured, std::span<const ProcessId> processes,
                               std::span<const size_t> places, int64_t ideal_time) {
  const Bounds& bounds = measured.outline.bounds;
  int64_t most = 0;
  for (const size_t i : places) {
    const ThreadId main = bounds.main_thread(processes[i]);
    const RowStates::Times& states = measured.row_states[main];
    const int64_t launch =
        std::min(bounds.end_of(main), bounds.end()) - std::reduce(states.begin(), states.end());
    most = std::max(most, launch + measured.times.threads[main].states[State::running]);
  }
  return ratio(most, ideal_time);
}

// POP's multiplicative model, over the time that was recorded. `places` are indices of `by_rank`.
Efficiency efficiency_of(const Measurement& measured, std::span<const ProcessId> processes,
                         const Report& report, std::span<const size_t> places) {
  double sum = 0, most = 0, thread_sum = 0, thread_most = 0;
  int threads = 0;
  bool is_hybrid = false;
  for (const size_t i : places) {
    const int64_t recorded = report.elapsed_ns - report.by_rank[i].unrecorded_ns;
    const ThreadId main = measured.outline.bounds.main_thread(processes[i]);
    const double useful =
        ratio(measured.times.threads[main].uses_openmp ? report.by_rank[i].running_ns
                                                       : useful_time(measured, main, false),
              recorded);
    sum += useful;
    most = std::max(most, useful);
    for (const ThreadId thread : measured.run.trace.threads_of(processes[i])) {
      const StateTimes::OfThread& times = measured.times.threads[thread];
      if (!times.uses_openmp && !measured.outline.bounds.is_main(thread)) continue;
      is_hybrid = is_hybrid || times.uses_openmp;
      const double own = ratio(useful_time(measured, thread, true), recorded);
      thread_sum += own;
      thread_most = std::max(thread_most, own);
      ++threads;
    }
  }
  Efficiency efficiency;
  efficiency.parallel = sum / static_cast<double>(places.size());
  efficiency.communication = most;
  efficiency.load_balance = most > 0 ? std::min(efficiency.parallel / most, 1.0) : 1;
  if (measured.ideal_time && report.elapsed_ns > 0) {
    efficiency.transfer = std::clamp(ratio(*measured.ideal_time, report.elapsed_ns), most, 1.0);
    if (measured.window.is_whole && most > 0)
      efficiency.transfer = most / std::clamp(serialisation_as_at_bsc(measured, processes, places,
                                                                      *measured.ideal_time),
                                              most, 1.0);
    efficiency.serialisation = most > 0 ? most / *efficiency.transfer : 1;
  }
  if (!is_hybrid) return efficiency;
  efficiency.hybrid = thread_sum / threads;
  efficiency.hybrid_communication = thread_most;
  efficiency.openmp = sum > 0 ? std::min(*efficiency.hybrid / efficiency.parallel, 1.0) : 1;
  return efficiency;
}

void add_useful_time(const Measurement& measured, std::span<const ProcessId> processes,
                     Report& report) {
  for (const ProcessId process : processes) {
    for (const ThreadId thread : measured.run.trace.threads_of(process)) {
      const StateTimes::OfThread& times = measured.times.threads[thread];
      if (!times.uses_openmp && !measured.outline.bounds.is_main(thread)) continue;
      ++report.working_threads;
      report.useful_ns += useful_time(measured, thread, report.efficiency.hybrid.has_value());
    }
  }
}

}  // namespace

void add_efficiencies(const Measurement& measured, std::span<const ProcessId> processes,
                      Report& report) {
  std::vector<size_t> all(processes.size());
  std::iota(all.begin(), all.end(), 0);
  report.efficiency = efficiency_of(measured, processes, report, all);
  add_useful_time(measured, processes, report);
  for (const Program& program : programs_of(measured.run.trace)) {
    ProgramUsage usage{program.name, program.command};
    std::vector<size_t> places;
    for (const int rank : program.ranks) {
      const auto row = row_of_rank(report, rank);
      if (!row) continue;
      usage.ranks.push_back(rank);
      places.push_back(*row);
    }
    if (places.empty()) continue;
    usage.efficiency = efficiency_of(measured, processes, report, places);
    report.programs.push_back(std::move(usage));
  }
}

// Flushes are measured. The rest is counted, at the costs that the tracer has measured.
void add_tracer_cost(const Measurement& measured, std::span<const ProcessId> processes,
                     Report& report) {
  const Trace& trace = measured.run.trace;
  if (trace.format != Format::weft || !trace.importer.empty()) return;
  // Traces of weft 0.1.0 have no measurements, and a cost for each frame beyond the first.
  constexpr TracerCosts assumed{.event = 22.5, .counters = 300};
  constexpr double a_frame = 150;
  TracerCost& cost = report.tracer;
  for (size_t i = 0; i < processes.size(); ++i) {
    const Profile::OfProcess& process = measured.profile.processes[processes[i]];
    const int64_t sharing = std::max<int64_t>(
        std::ranges::count_if(
            trace.threads_of(processes[i]),
            [&](ThreadId thread) { return measured.times.threads[thread].uses_openmp; }),
        1);
    TracerCosts costs = trace.processes[processes[i]].costs;
    if (costs.event == 0) costs = assumed;
    const double an_event = costs.event + (trace.counters.empty() ? 0 : costs.counters);
    // A poll in vain only delays the next one.
    const auto calls = static_cast<double>(report.by_rank[i].calls - process.idle_polls);
    const double of_all_threads = static_cast<double>(process.marks) * an_event +
                                  static_cast<double>(process.samples) * costs.sample +
                                  static_cast<double>(process.flush_time) +
                                  (measured.window.is_all() ? costs.all_unwinding : 0);
    cost.time_ns = std::max<int64_t>(
        cost.time_ns,
        std::llround(calls * (2 * an_event + a_frame * measured.outline.extra_frames) +
                     of_all_threads / static_cast<double>(sharing)));
  }
  cost.fraction = std::min(ratio(cost.time_ns, report.elapsed_ns), 1.0);
  cost.distorts = cost.fraction > 0.05;
}

}  // namespace weft
