#include "emulator/analysis/diff/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "emulator/analysis/diff/code_changes.hpp"
#include "emulator/analysis/diff/comparison_findings.hpp"
#include "emulator/analysis/diff/gates.hpp"
#include "emulator/analysis/diff/likeness.hpp"
#include "emulator/analysis/diff/reasons.hpp"
#include "emulator/analysis/diff/significance.hpp"
#include "emulator/analysis/diff/site_alignment.hpp"
#include "emulator/analysis/report/factors.hpp"
#include "emulator/analysis/report/stretch_names.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

ByName<Both<double>> common_factors(const Efficiency& base, const Efficiency& changed) {
  ByName<Both<double>> common;
  const auto factors = factors_of(changed);
  for (const auto& [name, value] : factors_of(base)) {
    const auto other = std::ranges::find(factors, name, &Factor::name);
    if (other != factors.end()) common[name] = {value, other->value};
  }
  return common;
}

class ComparisonBuilder {
 public:
  ComparisonBuilder(const Both<const Report*>& reports, Comparison& result)
      : base_(*reports.base),
        changed_(*reports.changed),
        result_(result),
        pairs_(pair_stretches(base_, changed_)) {}

  void build() {
    add_differences();
    const MessageTotals &before = base_.messages, &after = changed_.messages;
    result_.messages = {
        {"matched", {before.matched, after.matched}},
        {"bytes", {before.bytes, after.bytes}},
        {"unmatched_sends", {before.unmatched_sends, after.unmatched_sends}},
        {"unmatched_receives", {before.unmatched_receives, after.unmatched_receives}}};
    result_.efficiency = common_factors(base_.efficiency, changed_.efficiency);
    add_programs();
    const bool is_one_program = share_code(base_, changed_);
    if (is_one_program) result_.code = compare_code(base_, changed_);
    const std::vector<std::string> causes =
        add_reasons(names_, std::span(pairs_).first(is_one_program ? pairs_.size() : 0), result_);
    add_findings(result_, {&base_, &changed_}, causes);
  }

 private:
  void add_programs() {
    for (const ProgramUsage& program : changed_.programs)
      result_.programs[program.name].ranks.changed = program.ranks;
    for (const ProgramUsage& program : base_.programs) {
      ProgramChange& change = result_.programs[program.name];
      change.ranks.base = program.ranks;
      const auto other = std::ranges::find(changed_.programs, program.name, &ProgramUsage::name);
      if (other != changed_.programs.end())
        change.efficiency = common_factors(program.efficiency, other->efficiency);
    }
  }

  void add_differences() {
    std::map<std::string, Difference> sites, functions, regions;
    const auto per_rank = [&](int64_t StretchSum::*time, const StretchPair& pair) {
      return Both<int64_t>{pair.base.*time / std::ssize(base_.by_rank),
                           pair.changed.*time / std::ssize(changed_.by_rank)};
    };
    for (const StretchPair& pair : pairs_) {
      const auto add_to = [&](Difference& row) {
        const Both<int64_t> time = per_rank(&StretchSum::time, pair);
        row.time_ns = {row.time_ns.base + time.base, row.time_ns.changed + time.changed};
        row.delta_ns += time.delta();
        const Both<int64_t> waiting = per_rank(&StretchSum::blocked, pair);
        row.waiting_ns = {row.waiting_ns.base + waiting.base,
                          row.waiting_ns.changed + waiting.changed};
        row.waiting_delta_ns += waiting.delta();
        row.critical_delta_ns += pair.changed.critical - pair.base.critical;
      };
      const Stretch& lead = PairNames::lead_of(pair);
      const Both<std::string> labels{
          pair.base.lead != nullptr ? label_of(base_, *pair.base.lead) : "",
          pair.changed.lead != nullptr ? label_of(changed_, *pair.changed.lead) : ""};
      add_to(result_.stretches.emplace_back(Difference{names_.name_of(pair), labels}));
      if (!lead.region.empty()) add_to(regions[lead.region]);
      if (lead.kind != "mpi" || lead.call < 0) continue;
      const SiteUsage& site = names_.report_of(pair).sites[lead.call];
      Difference& row = sites[describe(site)];
      add_to(row);
      add_to(functions[site.function]);
      if (const Stretch* own = pair.base.lead) {
        count(base_.sites[own->call], row.calls.base, row.bytes.base);
        row.labels.base = describe(base_.sites[own->call]);
      }
      if (const Stretch* own = pair.changed.lead) {
        count(changed_.sites[own->call], row.calls.changed, row.bytes.changed);
        row.labels.changed = describe(changed_.sites[own->call]);
      }
    }
    const auto count_all = [](auto& rows, const auto& before, const auto& after) {
      for (auto& [name, row] : rows) {
        if (before.contains(name)) count(before.at(name), row.calls.base, row.bytes.base);
        if (after.contains(name)) count(after.at(name), row.calls.changed, row.bytes.changed);
      }
    };
    count_all(functions, base_.functions, changed_.functions);
    count_all(regions, base_.regions, changed_.regions);
    for (const auto& [rows, list] : {std::pair{&sites, &result_.sites},
                                     {&functions, &result_.functions},
                                     {&regions, &result_.regions}}) {
      for (auto& [name, row] : *rows) list->emplace_back(row).name = name;
    }
    for (auto* list : {&result_.stretches, &result_.sites, &result_.functions, &result_.regions})
      std::ranges::stable_sort(*list, std::greater(), [](const Difference& row) {
        return std::abs(row.delta_ns) + std::abs(row.waiting_delta_ns);
      });
  }

  static void count(const Usage& usage, int64_t& calls, int64_t& bytes) {
    calls = usage.calls;
    bytes = usage.bytes;
  }

  const Report &base_, &changed_;
  Comparison& result_;
  const PairNames names_{base_, changed_};
  const std::vector<StretchPair> pairs_;
};

void add_side(const std::vector<RunFigures>& runs, std::vector<RunIdentity>& identities,
              std::vector<int64_t>& times, int64_t& mean) {
  for (const RunFigures& run : runs) {
    identities.push_back(run.run);
    times.push_back(run.elapsed);
  }
  mean = std::llround(ratio(std::reduce(times.begin(), times.end()), std::ssize(times)));
}

// A run that has broken off looks fast. Only one that is slower already can be judged.
void void_unfair_verdicts(const Report& base, const Report& changed, Comparison& result) {
  result.obstacle = obstacle_of(base).empty() ? obstacle_of(changed) : obstacle_of(base);
  if (result.obstacle.empty()) return;
  const auto make_void = [](Judgement& own) {
    own = {own.change, own.threshold, own.noise, verdict::unfair};
  };
  if (result.verdict != verdict::regression || !obstacle_of(base).empty() ||
      changed.kept_from_ns > 0)
    make_void(result);
  std::ranges::for_each(result.gates, make_void);
}

}  // namespace

RunFigures::RunFigures(const Report& report, std::span<const FigureGate> gates)
    : run(report.run), elapsed(report.elapsed_ns), steps(report.steps) {
  steps.outliers = {};
  steps.kinds = {};
  for (const FigureGate& gate : gates) gated.push_back(figure_of(report, gate.figure));
}

std::string obstacle_of(const Report& report) {
  if (report.kept_from_ns > 0) return "--keep has dropped events of " + report.trace;
  return report.complete ? "" : report.trace + " is incomplete";
}

size_t typical_run(std::span<const int64_t> elapsed) {
  const double mean = ratio(std::reduce(elapsed.begin(), elapsed.end()), std::ssize(elapsed));
  const auto distance = [mean](int64_t time) { return std::abs(static_cast<double>(time) - mean); };
  return std::ranges::min_element(elapsed, {}, distance) - elapsed.begin();
}

Comparison compare(const Both<const Report*>& typical, const Both<std::vector<RunFigures>>& runs,
                   double threshold, std::span<const FigureGate> gates) {
  const Report &base = *typical.base, &changed = *typical.changed;
  Comparison result;
  result.traces = {base.trace, changed.trace};
  result.ranks = {base.ranks, changed.ranks};
  result.complete = {base.complete, changed.complete};
  result.typical_ns = {base.elapsed_ns, changed.elapsed_ns};
  add_side(runs.base, result.runs.base, result.runs_ns.base, result.elapsed_ns.base);
  add_side(runs.changed, result.runs.changed, result.runs_ns.changed, result.elapsed_ns.changed);
  judge_elapsed_time(runs, threshold, result);
  result.gates = judge_gates(runs, gates);
  void_unfair_verdicts(base, changed, result);
  result.regression = result.verdict == verdict::regression;
  result.differences = differences_in_setup(base, changed);
  if (result.obstacle.empty()) {
    result.speedup = ratio(std::max<int64_t>(result.elapsed_ns.base, 1),
                           std::max<int64_t>(result.elapsed_ns.changed, 1));
    result.scaling_efficiency = *result.speedup * base.ranks / changed.ranks;
  } else {
    result.differences.erase("work");
  }
  if (are_paths_comparable(base, changed)) {
    ComparisonBuilder(typical, result).build();
  } else {
    const Both<Report> cut{without_paths(base), without_paths(changed)};
    ComparisonBuilder({&cut.base, &cut.changed}, result).build();
  }
  return result;
}

}  // namespace weft
