#include "emulator/analysis/scaling/scaling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "emulator/analysis/diff/comparison.hpp"
#include "emulator/analysis/scaling/scaling_findings.hpp"
#include "emulator/analysis/scaling/scaling_parts.hpp"
#include "emulator/trace/counted_work.hpp"

namespace weft {
namespace {

using Figure = std::optional<double>;

Figure quotient(Figure a, Figure b) { return a && b && *b > 0 ? Figure(*a / *b) : std::nullopt; }
Figure product(Figure a, Figure b) { return a && b ? Figure(*a * *b) : std::nullopt; }

// A report of weft 0.1.0 does not say how many threads OpenMP had.
int32_t threads_of(const Report& report) { return std::max(report.working_threads, report.ranks); }

// What a run's factors are made of. Their means give factors that still multiply out.
struct Amounts {
  // In nanoseconds: the elapsed time, and its products with the factors of those names.
  Figure elapsed, parallel, communication, transfer, hybrid, hybrid_communication;
  Figure useful, instructions, cycles;  // Summed over the threads.

  static constexpr std::array all = {
      &Amounts::elapsed,  &Amounts::parallel,     &Amounts::communication,
      &Amounts::transfer, &Amounts::hybrid,       &Amounts::hybrid_communication,
      &Amounts::useful,   &Amounts::instructions, &Amounts::cycles};
};

// In a study with OpenMP, a run without it has all its threads at work whenever MPI lets them.
Amounts amounts_of(const Report& report, bool is_hybrid) {
  const Efficiency& own = report.efficiency;
  const auto elapsed = static_cast<double>(std::max<int64_t>(report.elapsed_ns, 1));
  Amounts amounts{elapsed, own.parallel * elapsed, own.communication * elapsed,
                  product(own.transfer, elapsed)};
  if (is_hybrid) {
    amounts.hybrid = own.hybrid.value_or(own.parallel) * elapsed;
    amounts.hybrid_communication =
        own.hybrid ? product(own.hybrid_communication, elapsed) : amounts.communication;
  }
  if (report.working_threads > 0) {
    amounts.useful = static_cast<double>(report.useful_ns);
  } else if (!own.hybrid) {
    amounts.useful = own.parallel * elapsed * report.ranks;
  }
  CountedWork work;
  for (const auto& [name, count] : report.counters) work.take(name, count);
  if (work.instructions > 0) amounts.instructions = static_cast<double>(work.instructions);
  if (work.cycles > 0) amounts.cycles = static_cast<double>(work.cycles);
  return amounts;
}

Amounts mean_amounts(std::span<const Amounts> runs) {
  Amounts mean;
  for (const auto member : Amounts::all) {
    if (!std::ranges::all_of(runs, [&](const Amounts& run) { return (run.*member).has_value(); }))
      continue;
    double sum = 0;
    for (const Amounts& run : runs) sum += (run.*member).value_or(0);
    mean.*member = sum / static_cast<double>(runs.size());
  }
  return mean;
}

// `growth` is that of the problem since the first size.
ScalingEfficiency efficiency_from(const Amounts& own, const Amounts& first, double growth) {
  ScalingEfficiency all;
  all.parallel = quotient(own.parallel, own.elapsed);
  all.load_balance = quotient(own.parallel, own.communication);
  all.communication = quotient(own.communication, own.elapsed);
  all.serialisation = quotient(own.communication, own.transfer);
  all.transfer = quotient(own.transfer, own.elapsed);
  all.hybrid = quotient(own.hybrid, own.elapsed);
  all.hybrid_load_balance = quotient(own.hybrid, own.hybrid_communication);
  all.hybrid_communication = quotient(own.hybrid_communication, own.elapsed);
  all.openmp = quotient(all.hybrid, all.parallel);
  all.openmp_load_balance = quotient(all.hybrid_load_balance, all.load_balance);
  all.openmp_communication = quotient(all.hybrid_communication, all.communication);
  all.computation = product(quotient(first.useful, own.useful), growth);
  all.instructions = product(quotient(first.instructions, own.instructions), growth);
  all.ipc =
      quotient(quotient(own.instructions, own.cycles), quotient(first.instructions, first.cycles));
  all.frequency = quotient(quotient(own.cycles, own.useful), quotient(first.cycles, first.useful));
  all.global = product(all.hybrid ? all.hybrid : all.parallel, all.computation);
  return all;
}

void add_spread(const ScalingEfficiency& run, ScalingSize& size) {
  visit_keys(&run, [&](AnswerKey /*key*/, auto member) {
    if (!(size.efficiency.*member)) return;
    const double value = (run.*member).value_or(0);
    size.efficiency_min.*member = std::min((size.efficiency_min.*member).value_or(value), value);
    size.efficiency_max.*member = std::max((size.efficiency_max.*member).value_or(value), value);
  });
}

bool has_openmp(const Scaling& scaling) { return scaling.runs[0].efficiency.hybrid.has_value(); }

}  // namespace

std::vector<ScalingFactor> factors_of(const Scaling& scaling) {
#define WEFT_ROW(name, title, depth) \
  ScalingFactor { #name, title, &ScalingEfficiency::name, depth }
  const int below = has_openmp(scaling) ? 1 : 0;
  std::vector factors = {
      WEFT_ROW(global, "global efficiency", 0),
      WEFT_ROW(hybrid, "parallel efficiency", 1),
      WEFT_ROW(parallel, below > 0 ? "MPI's parallel efficiency" : "parallel efficiency",
               1 + below),
      WEFT_ROW(load_balance, "load balance", 2 + below),
      WEFT_ROW(communication, "communication efficiency", 2 + below),
      WEFT_ROW(serialisation, "serialisation", 3 + below),
      WEFT_ROW(transfer, "transfer", 3 + below),
      WEFT_ROW(openmp, "OpenMP's parallel efficiency", 2),
      WEFT_ROW(openmp_load_balance, "OpenMP's load balance", 3),
      WEFT_ROW(openmp_communication, "OpenMP's communication efficiency", 3),
      WEFT_ROW(computation, "computation scalability", 1),
      WEFT_ROW(ipc, "IPC scalability", 2),
      WEFT_ROW(instructions, "instruction scalability", 2),
      WEFT_ROW(frequency, "frequency scalability", 2)};
#undef WEFT_ROW
  std::erase_if(factors, [&](const ScalingFactor& factor) {
    return std::ranges::none_of(scaling.runs, [&](const ScalingSize& size) {
      return (size.efficiency.*factor.value).has_value();
    });
  });
  return factors;
}

std::string label_of(const Scaling& scaling, const ScalingSize& size) {
  if (!has_openmp(scaling)) return std::to_string(size.ranks);
  return fmt::format("{} x {:.3g}", size.ranks, static_cast<double>(size.threads) / size.ranks);
}

Scaling study_scaling(std::span<const Report> reports, bool is_weak) {
  std::map<std::pair<int32_t, int32_t>, std::vector<const Report*>> sizes;
  for (const Report& report : reports) sizes[{report.ranks, threads_of(report)}].push_back(&report);
  const bool is_hybrid = std::ranges::any_of(
      reports, [](const Report& report) { return report.efficiency.hybrid.has_value(); });
  Scaling scaling{.weak = is_weak, .whole = reports[0].whole};
  std::vector<std::vector<const Report*>> by_size;
  std::vector<const Report*> typical;
  Amounts first;
  for (auto& [counts, own] : sizes) {
    std::ranges::sort(own, {}, &Report::trace);
    ScalingSize& size = scaling.runs.emplace_back(ScalingSize{counts.first, counts.second});
    std::vector<Amounts> runs;
    for (const Report* report : own) {
      size.traces.push_back(report->trace);
      size.runs_ns.push_back(report->elapsed_ns);
      runs.push_back(amounts_of(*report, is_hybrid));
    }
    const Amounts mean = mean_amounts(runs);
    if (typical.empty()) first = mean;
    size.ideal_speedup = static_cast<double>(size.threads) / scaling.runs[0].threads;
    const double growth = is_weak ? size.ideal_speedup : 1;
    size.elapsed_ns = std::llround(mean.elapsed.value_or(0));
    size.speedup = quotient(first.elapsed, mean.elapsed).value_or(0) * growth;
    if (mean.useful) size.useful_ns = std::llround(*mean.useful);
    size.ipc = quotient(mean.instructions, mean.cycles);
    size.frequency_ghz = quotient(mean.cycles, mean.useful);
    size.efficiency = efficiency_from(mean, first, growth);
    for (const Amounts& run : runs) add_spread(efficiency_from(run, first, growth), size);
    typical.push_back(own[typical_run(size.runs_ns)]);
    by_size.push_back(own);
  }
  scaling.program = typical.back()->program;
  add_scaling_parts(typical, scaling);
  scaling.findings = tell_scaling(scaling, by_size);
  return scaling;
}

}  // namespace weft
