#include "emulator/analysis/diff/significance.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace weft {
namespace {

// Of the difference of two means.
struct Uncertainty {
  double variance = 0, freedom = 1;
  double variance_of_one = 0;  // Were there one run a side.
  size_t runs = 1;             // Of the side with fewer.
};

double variance_of(std::span<const double> values) {
  const double mean = mean_of(values);
  double sum = 0;
  for (const double value : values) sum += (value - mean) * (value - mean);
  return values.size() > 1 ? sum / static_cast<double>(values.size() - 1) : 0;
}

// Student's factor for a 95% interval.
double student(double freedom) {
  constexpr std::array table = {12.706, 4.303, 3.182, 2.776, 2.571,
                                2.447,  2.365, 2.306, 2.262, 2.228};
  const size_t row = std::max<size_t>(static_cast<size_t>(freedom + 1e-9), 1) - 1;
  return row < table.size() ? table[row] : 1.96 + 2.6 / freedom;
}

// Welch's. A side with one value is taken to vary as the other does.
std::optional<Uncertainty> uncertainty_of(const Both<std::vector<double>>& values) {
  const auto n = static_cast<double>(values.base.size()),
             m = static_cast<double>(values.changed.size());
  if (n + m < 3) return std::nullopt;
  const double a = variance_of(n > 1 ? values.base : values.changed) / n,
               b = variance_of(m > 1 ? values.changed : values.base) / m;
  const double freedom = n > 1 && m > 1 && a + b > 0
                             ? (a + b) * (a + b) / (a * a / (n - 1) + b * b / (m - 1))
                             : n + m - 2;
  return Uncertainty{a + b, freedom, a * n + b * m,
                     std::min(values.base.size(), values.changed.size())};
}

// Of one run a side, from their batches of steps. Paired, they leave out what the program itself
// does differently from step to step. The time outside the steps is taken to vary as they do.
std::optional<Uncertainty> uncertainty_of_steps(const RunFigures& base, const RunFigures& changed) {
  constexpr size_t fewest = 5;
  const std::vector<int64_t>&before = base.steps.batches_ns, &after = changed.steps.batches_ns;
  if (before.size() < fewest || after.size() != before.size() ||
      base.steps.count != changed.steps.count || base.steps.time_ns <= 0)
    return std::nullopt;
  std::vector<double> differences;
  for (size_t i = 0; i < before.size(); ++i)
    differences.push_back(static_cast<double>(after[i] - before[i]));
  // A batch with one step more has that much more of an even change.
  const double growth = mean_of(differences) * static_cast<double>(before.size()) /
                        static_cast<double>(base.steps.time_ns);
  for (size_t i = 0; i < before.size(); ++i)
    differences[i] -= growth * static_cast<double>(before[i]);
  const auto batches = static_cast<double>(before.size());
  const double variance = variance_of(differences) * batches * static_cast<double>(base.elapsed) /
                          static_cast<double>(base.steps.time_ns);
  return Uncertainty{variance, batches - 1, variance};
}

// With so many, the interval around the same change leaves out 0 or the threshold.
std::optional<int64_t> runs_to_settle(const Uncertainty& uncertainty, double margin) {
  constexpr int64_t most = 1000;
  for (auto runs = static_cast<int64_t>(uncertainty.runs) + 1; runs <= most; ++runs) {
    const auto count = static_cast<double>(runs);
    if (student(2 * count - 2) * std::sqrt(uncertainty.variance_of_one / count) < margin)
      return runs;
  }
  return std::nullopt;
}

Judgement judge_difference(double base, double difference, const std::optional<Uncertainty>& doubt,
                           double threshold, bool is_more_worse) {
  Judgement judgement{difference / base, threshold};
  if (doubt) judgement.noise = student(doubt->freedom) * std::sqrt(doubt->variance) / base;
  const double worse = is_more_worse ? judgement.change : -judgement.change,
               noise = judgement.noise.value_or(0);
  if (std::abs(worse) > std::max(threshold, noise)) {
    judgement.verdict = worse > 0 ? verdict::regression : verdict::improvement;
  } else if (doubt && worse <= noise && worse + noise > threshold) {
    judgement.verdict = verdict::inconclusive;
    judgement.runs_needed = runs_to_settle(*doubt, base * std::max(worse, threshold - worse));
  } else {
    judgement.verdict = verdict::within_threshold;
  }
  return judgement;
}

Both<std::vector<double>> values_of(const Both<std::vector<RunFigures>>& runs, auto figure) {
  Both<std::vector<double>> values;
  for (const RunFigures& run : runs.base) values.base.push_back(static_cast<double>(figure(run)));
  for (const RunFigures& run : runs.changed)
    values.changed.push_back(static_cast<double>(figure(run)));
  return values;
}

double difference_of(const Both<std::vector<double>>& values) {
  return mean_of(values.changed) - mean_of(values.base);
}

// Stalls of the machine make a run's time vary, and leave its median step alone.
std::optional<Judgement> judge_median_steps(const Both<std::vector<RunFigures>>& runs, double base,
                                            double threshold) {
  const auto has_others = [count = runs.base[0].steps.count](const RunFigures& run) {
    return run.steps.count != count || run.steps.count < 5;
  };
  if (std::ranges::any_of(runs.base, has_others) || std::ranges::any_of(runs.changed, has_others))
    return std::nullopt;
  const auto times =
      values_of(runs, [](const RunFigures& run) { return run.steps.median_ns * run.steps.count; });
  return judge_difference(base, difference_of(times), uncertainty_of(times), threshold, true);
}

}  // namespace

double mean_of(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

Judgement judge(const Both<std::vector<double>>& values, double threshold, bool is_more_worse) {
  const double base = mean_of(values.base);
  return judge_difference(base > 0 ? base : 1, difference_of(values), uncertainty_of(values),
                          threshold, is_more_worse);
}

void judge_elapsed_time(const Both<std::vector<RunFigures>>& runs, double threshold,
                        Comparison& comparison) {
  const auto times = values_of(runs, [](const RunFigures& run) { return run.elapsed; });
  const double base = std::max(mean_of(times.base), 1.0);
  const bool has_repeats = runs.base.size() + runs.changed.size() > 2;
  const auto doubt =
      has_repeats ? uncertainty_of(times) : uncertainty_of_steps(runs.base[0], runs.changed[0]);
  Judgement& result = comparison;
  result = judge_difference(base, difference_of(times), doubt, threshold, true);
  comparison.samples = !doubt ? "" : has_repeats ? "runs" : "steps";
  if (!has_repeats || result.verdict != verdict::inconclusive || result.change <= threshold) return;
  const auto steps = judge_median_steps(runs, base, threshold);
  if (!steps || steps->verdict != verdict::regression) return;
  result = {result.change, threshold, steps->noise, verdict::regression};
  comparison.samples = "median_steps";
}

}  // namespace weft
