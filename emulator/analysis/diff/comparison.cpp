#include "emulator/analysis/diff/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "emulator/analysis/diff/code_changes.hpp"
#include "emulator/analysis/diff/site_alignment.hpp"
#include "emulator/analysis/diff/stretch_pairs.hpp"
#include "emulator/analysis/report/stretch_names.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

double mean_of(std::span<const int64_t> values) {
  return std::reduce(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double variance_of(std::span<const int64_t> values) {
  double sum = 0;
  for (const int64_t value : values)
    sum += std::pow(static_cast<double>(value) - mean_of(values), 2);
  return values.size() > 1 ? sum / static_cast<double>(values.size() - 1) : 0;
}

// Half the width of Welch's 95% interval for the difference of the means. A side with one run is
// taken to vary as the other does.
std::optional<double> noise_of(const Both<std::vector<int64_t>>& runs) {
  const auto n = static_cast<double>(runs.base.size()),
             m = static_cast<double>(runs.changed.size());
  if (n + m < 3) return std::nullopt;
  const double a = variance_of(n > 1 ? runs.base : runs.changed) / n,
               b = variance_of(m > 1 ? runs.changed : runs.base) / m;
  if (a + b == 0) return 0;
  const double freedom =
      n > 1 && m > 1 ? (a + b) * (a + b) / (a * a / (n - 1) + b * b / (m - 1)) : n + m - 2;
  constexpr std::array student = {12.706, 4.303, 3.182, 2.776, 2.571,
                                  2.447,  2.365, 2.306, 2.262, 2.228};
  const size_t row = std::max<size_t>(static_cast<size_t>(freedom + 1e-9), 1) - 1;
  return (row < student.size() ? student[row] : 1.96 + 2.6 / freedom) * std::sqrt(a + b);
}

std::string signed_duration(int64_t time) {
  return duration_text(std::abs(time)) + (time < 0 ? " less" : " more");
}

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
        pairs_(pair_stretches(base_, changed_)),
        sign_(result.elapsed_ns.delta() >= 0 ? 1 : -1),
        has_same_ranks_(std::ranges::equal(base_.by_rank, changed_.by_rank, {}, &RankUsage::rank,
                                           &RankUsage::rank)) {}

  void build() {
    add_differences();
    for (const StretchPair& pair : pairs_) add_reasons(pair);
    for (auto* reasons : {&result_.causes, &result_.offsets}) {
      constexpr size_t most_reasons = 1000;
      std::ranges::stable_sort(*reasons, std::greater(),
                               [](const Reason& reason) { return std::abs(reason.delta_ns); });
      reasons->resize(std::min(reasons->size(), most_reasons));
    }
    const MessageTotals &before = base_.messages, &after = changed_.messages;
    result_.messages = {
        {"matched", {before.matched, after.matched}},
        {"bytes", {before.bytes, after.bytes}},
        {"unmatched_sends", {before.unmatched_sends, after.unmatched_sends}},
        {"unmatched_receives", {before.unmatched_receives, after.unmatched_receives}}};
    result_.efficiency = common_factors(base_.efficiency, changed_.efficiency);
    result_.code = compare_code(base_, changed_);
    add_programs();
    add_findings();
  }

 private:
  const Report& report_of(const StretchPair& pair) const {
    return &lead_of(pair) == pair.changed.lead ? changed_ : base_;
  }
  // The stretch that names the pair.
  static const Stretch& lead_of(const StretchPair& pair) {
    const bool is_of_many = pair.base.lead != nullptr && pair.base.lead->region == other_regions;
    return pair.changed.lead == nullptr || is_of_many ? *pair.base.lead : *pair.changed.lead;
  }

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

  // With the base's name, if that lies between other calls.
  std::string name_of(const StretchPair& pair) const {
    std::string name = label_of(report_of(pair), lead_of(pair));
    if (!pair.changed.has_other_ends) return name;
    return fmt::format("{} (was {})", name, label_of(base_, *pair.base.lead));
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
        row.waiting_delta_ns += per_rank(&StretchSum::blocked, pair).delta();
        row.critical_delta_ns += pair.changed.critical - pair.base.critical;
      };
      const Stretch& lead = lead_of(pair);
      add_to(result_.stretches.emplace_back(Difference{name_of(pair)}));
      if (!lead.region.empty()) add_to(regions[lead.region]);
      if (lead.kind != "mpi" || lead.call < 0) continue;
      const SiteUsage& site = report_of(pair).sites[lead.call];
      Difference& row = sites[describe(site)];
      add_to(row);
      add_to(functions[site.function]);
      if (pair.base.lead != nullptr)
        count(base_.sites[pair.base.lead->call], row.calls.base, row.bytes.base);
      if (pair.changed.lead != nullptr)
        count(changed_.sites[pair.changed.lead->call], row.calls.changed, row.bytes.changed);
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

  // Time that a rank gains off the critical path only shortens its waits, so it is no cause.
  void add_reasons(const StretchPair& pair) {
    const auto slowest = [](const StretchSum& sum) {
      return static_cast<size_t>(std::ranges::max_element(sum.by_rank) - sum.by_rank.begin());
    };
    std::vector<Both<size_t>> places = {{slowest(pair.base), slowest(pair.changed)}};
    if (has_same_ranks_) {
      places.clear();
      for (size_t i = 0; i < base_.by_rank.size(); ++i) places.push_back({i, i});
    }
    const auto time_at = [&](const Both<size_t>& place) {
      return Both<int64_t>{pair.base.by_rank[place.base], pair.changed.by_rank[place.changed]};
    };
    std::vector<int64_t> deltas;
    for (const auto& place : places) deltas.push_back(time_at(place).delta());
    std::ranges::sort(deltas);

    for (const auto& place : places) {
      const Both<int64_t> time = time_at(place);
      const bool has_grown = time.delta() > 0;
      const StretchSum& slower = has_grown ? pair.changed : pair.base;
      const int32_t rank = changed_.by_rank[place.changed].rank;
      const int64_t effect = std::min(std::abs(time.delta()), slower.critical);
      if (effect * 1000 <= base_.elapsed_ns ||
          (has_same_ranks_ && !slower.critical_ranks.contains(rank)))
        continue;
      const Stretch& lead = lead_of(pair);
      const auto caused = [&](const StretchSum& sum) {
        return !has_same_ranks_               ? sum.caused
               : sum.caused_by.contains(rank) ? sum.caused_by.at(rank)
                                              : 0;
      };
      const auto alike = has_grown
                             ? deltas.end() - std::ranges::upper_bound(deltas, time.delta() / 2)
                             : std::ranges::lower_bound(deltas, time.delta() / 2) - deltas.begin();
      const std::string description = describe(report_of(pair), lead);
      pairs_by_description_.try_emplace(description, &pair);
      (has_grown == (sign_ > 0) ? result_.causes : result_.offsets)
          .push_back({rank, lead.kind, lead.site, lead.from_site, lead.region, name_of(pair),
                      description, time, has_grown ? effect : -effect,
                      caused(pair.changed) - caused(pair.base), static_cast<int32_t>(alike),
                      slower.lead->begin_ns, slower.lead->end_ns});
    }
  }

  bool has_dropped() const { return base_.kept_from_ns > 0 || changed_.kept_from_ns > 0; }

  void add_verdict(bool is_change) {
    const Comparison& r = result_;
    const std::string noise =
        !r.noise ? " One run a side cannot show how much of that is noise."
                 : fmt::format(" The noise between {} and {} runs is {}.", r.runs_ns.base.size(),
                               r.runs_ns.changed.size(), percent_text(*r.noise));
    const char* verdict = !r.complete.base || !r.complete.changed || has_dropped()
                              ? "no fair comparison"
                          : r.regression                              ? "a regression"
                          : is_change                                 ? "an improvement"
                          : r.noise && std::abs(r.change) <= *r.noise ? "within the noise"
                                                                      : "within the threshold";
    result_.findings.push_back(fmt::format(
        "The new run takes {} against {}: {} ({}), which is {}.{}",
        duration_text(r.elapsed_ns.changed), duration_text(r.elapsed_ns.base),
        signed_duration(r.elapsed_ns.delta()), percent_text(std::abs(r.change)), verdict, noise));
  }

  void add_scaling() {
    result_.findings.push_back(
        fmt::format("From {} to {} the speed-up is {:.2f}: a scaling efficiency of {} for the same "
                    "problem, or {} if it grew with the ranks.",
                    base_.ranks, counted(changed_.ranks, "rank"), result_.speedup,
                    percent_text(result_.scaling_efficiency), percent_text(result_.speedup)));
    const auto growth = [&](const StretchPair& pair) {
      return (pair.changed.time - pair.base.time) * (changed_.ranks > base_.ranks ? 1 : -1);
    };
    const auto worst = std::ranges::max_element(pairs_, {}, growth);
    if (worst == pairs_.end() || growth(*worst) * 100 < base_.elapsed_ns * base_.ranks) return;
    result_.findings.push_back(
        fmt::format("What scales worst is {}: summed over the ranks it takes {} against {}.",
                    describe(report_of(*worst), lead_of(*worst)),
                    duration_text(worst->changed.time), duration_text(worst->base.time)));
  }

  // A rank's causes that end alike are told as one.
  void add_causes() {
    std::set<const StretchPair*> told;
    size_t sentences = 0;
    for (const Reason& cause : result_.causes) {
      const StretchPair& pair = *pairs_by_description_.at(cause.description);
      if (sentences == 3 ||
          (sentences > 0 && std::abs(cause.delta_ns) * 10 < std::abs(result_.elapsed_ns.delta())))
        break;
      if (!told.insert(&pair).second) continue;
      std::vector<const Stretch*> alike;
      int64_t change = cause.time_ns.delta(), induced = cause.induced_wait_ns;
      for (const Reason& other : result_.causes) {
        const StretchPair& twin = *pairs_by_description_.at(other.description);
        if (other.rank != cause.rank || std::abs(other.delta_ns) * 50 < std::abs(cause.delta_ns) ||
            &report_of(twin) != &report_of(pair) || !end_alike(lead_of(twin), lead_of(pair)) ||
            !told.insert(&twin).second)
          continue;
        alike.push_back(&lead_of(twin));
        change += other.time_ns.delta();
        induced += other.induced_wait_ns;
      }
      ++sentences;
      result_.findings.push_back(fmt::format(
          "{} spends {} in {}{}.{}{}", name_rank(changed_, cause.rank), signed_duration(change),
          describe(report_of(pair), lead_of(pair), alike),
          cause.ranks > 1
              ? fmt::format(", and {} much the same", counted(cause.ranks - 1, "other rank"))
              : "",
          induced * sign_ * 20 > std::abs(cause.delta_ns)
              ? fmt::format(" Other ranks wait {} for it in all.", signed_duration(induced))
              : "",
          describe_hottest(lead_of(pair))));
    }
  }

  // Of those that take a hundredth of either run, the longest of each kind.
  void add_changed_sites() {
    const auto time_of = [](const Difference& site) {
      return std::abs(site.delta_ns + site.waiting_delta_ns);
    };
    const Difference *gone = nullptr, *added = nullptr;
    for (const Difference& site : result_.sites) {
      if ((site.calls.base == 0) == (site.calls.changed == 0)) continue;
      const bool is_new = site.calls.base == 0;
      const Difference*& longest = is_new ? added : gone;
      if (time_of(site) * 100 >= (is_new ? changed_ : base_).elapsed_ns &&
          (longest == nullptr || time_of(site) > time_of(*longest)))
        longest = &site;
    }
    if (gone != nullptr)
      result_.findings.push_back(
          fmt::format("{} is gone: it had {}.", gone->name, counted(gone->calls.base, "call")));
    if (added != nullptr)
      result_.findings.push_back(
          fmt::format("{} is new, with {}.", added->name, counted(added->calls.changed, "call")));
  }

  void add_findings() {
    std::vector<std::string>& findings = result_.findings;
    const bool is_change =
        std::abs(result_.change) > std::max(result_.threshold, result_.noise.value_or(0));
    add_verdict(is_change);
    if (!result_.complete.base || !result_.complete.changed)
      findings.push_back(
          fmt::format("The {} trace is incomplete, so its time is only what it reached.",
                      result_.complete.changed ? "base" : "new"));
    if (has_dropped()) {
      findings.push_back(
          fmt::format("--keep has dropped events, and the parts that are kept need not hold the "
                      "same work. From "
                      "its start, the new run takes {} against {}.",
                      duration_text(changed_.kept_from_ns + changed_.elapsed_ns),
                      duration_text(base_.kept_from_ns + base_.elapsed_ns)));
      return;
    }
    if (base_.ranks != changed_.ranks) add_scaling();
    if (is_change) add_causes();
    if (is_change && base_.ranks == changed_.ranks)
      std::ranges::move(describe_code_changes(result_, base_, changed_),
                        std::back_inserter(findings));
    if (is_change) add_changed_sites();
    const auto &messages = result_.messages["matched"], &bytes = result_.messages["bytes"];
    if (std::abs(messages.delta()) * 20 > messages.base ||
        std::abs(bytes.delta()) * 20 > bytes.base)
      findings.push_back(fmt::format("It sends {} with {}, against {} with {}.",
                                     counted(messages.changed, "message"), size_text(bytes.changed),
                                     messages.base, size_text(bytes.base)));
    if (const Both<double>& parallel = result_.efficiency["parallel"];
        is_change && std::abs(parallel.delta()) >= 0.02)
      findings.push_back(fmt::format("Parallel efficiency goes from {} to {}.",
                                     percent_text(parallel.base), percent_text(parallel.changed)));
  }

  const Report &base_, &changed_;
  Comparison& result_;
  const std::vector<StretchPair> pairs_;
  std::map<std::string, const StretchPair*> pairs_by_description_;  // Of the reasons.
  int sign_;
  bool has_same_ranks_;
};

}  // namespace

size_t typical_run(std::span<const int64_t> elapsed) {
  return std::ranges::min_element(elapsed, {},
                                  [mean = mean_of(elapsed)](int64_t time) {
                                    return std::abs(static_cast<double>(time) - mean);
                                  }) -
         elapsed.begin();
}

Comparison compare(const Both<const Report*>& typical, Both<std::vector<int64_t>> runs,
                   double threshold) {
  const Report &base = *typical.base, &changed = *typical.changed;
  const double before = std::max(mean_of(runs.base), 1.0),
               after = std::max(mean_of(runs.changed), 1.0);
  Comparison result{.traces = {base.trace, changed.trace},
                    .ranks = {base.ranks, changed.ranks},
                    .complete = {base.complete, changed.complete},
                    .runs_ns = std::move(runs),
                    .elapsed_ns = {std::llround(before), std::llround(after)},
                    .change = (after - before) / before,
                    .threshold = threshold};
  if (const auto noise = noise_of(result.runs_ns)) result.noise = *noise / before;
  result.regression = base.kept_from_ns == 0 && changed.kept_from_ns == 0 &&
                      result.change > std::max(threshold, result.noise.value_or(0));
  result.speedup = before / after;
  result.scaling_efficiency = result.speedup * base.ranks / changed.ranks;
  if (are_paths_comparable(base, changed)) {
    ComparisonBuilder(typical, result).build();
  } else {
    const Both<Report> cut{without_paths(base), without_paths(changed)};
    ComparisonBuilder({&cut.base, &cut.changed}, result).build();
  }
  return result;
}

}  // namespace weft
