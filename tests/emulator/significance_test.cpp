// The verdicts of diff on runs whose times are given.
#include "emulator/analysis/diff/significance.hpp"

#include <gmock/gmock.h>

#include <random>
#include <regex>

#include "emulator/files/input_file.hpp"

namespace weft::test {
namespace {

// A run of these steps, and of nothing else.
RunFigures run_of_steps(std::vector<int64_t> steps) {
  Report report;
  report.steps.count = std::ssize(steps);
  report.elapsed_ns = report.steps.time_ns = std::reduce(steps.begin(), steps.end());
  report.steps.batches_ns = steps;
  std::ranges::sort(steps);
  report.steps.median_ns = steps[steps.size() / 2];
  return {report, {}};
}

Comparison judged(const Both<std::vector<RunFigures>>& runs) {
  Comparison comparison;
  judge_elapsed_time(runs, 0.05, comparison);
  return comparison;
}

TEST(Significance, EachVerdictFollowsFromTheInterval) {
  const auto against_1000 = [](std::vector<double> changed) {
    return judge({{990, 1000, 1010}, std::move(changed)}, 0.05);
  };
  EXPECT_EQ(against_1000({1090, 1100, 1110}).verdict, "regression");
  EXPECT_NEAR(against_1000({1090, 1100, 1110}).noise.value(), 2.776 * std::sqrt(200.0 / 3) / 1000,
              1e-6);
  EXPECT_EQ(against_1000({890, 900, 910}).verdict, "improvement");
  EXPECT_EQ(against_1000({1030, 1040, 1050}).verdict, "within_threshold");
  EXPECT_EQ(against_1000({995, 1005, 1015}).verdict, "within_threshold");
  EXPECT_EQ(against_1000({900, 1000, 1100}).verdict, "inconclusive");
}

TEST(Significance, NoisyRunsThatAreMuchSlowerDoNotPassAndMoreOfThemSettleIt) {
  Both<std::vector<double>> runs{{800, 1000, 1200}, {1100, 1800, 2500}};
  const Judgement first = judge(runs, 0.05);
  EXPECT_EQ(first.verdict, "inconclusive");
  EXPECT_EQ(first.runs_needed, 5);
  runs = {{800, 800, 1000, 1200, 1200}, {1100, 1300, 1800, 2300, 2500}};
  EXPECT_EQ(judge(runs, 0.05).verdict, "regression");
}

TEST(Significance, LessEfficiencyIsWorse) {
  EXPECT_EQ(judge({{0.9}, {0.8}}, 0.05, false).verdict, "regression");
  EXPECT_EQ(judge({{0.8}, {0.9}}, 0.05, false).verdict, "improvement");
}

TEST(Significance, StepsTellOneStallFromASlowerProgram) {
  const RunFigures base = run_of_steps({100, 100, 500, 100, 100, 500});
  const Comparison slower = judged({{base}, {run_of_steps({111, 109, 552, 110, 110, 548})}});
  EXPECT_EQ(slower.verdict, "regression");
  EXPECT_EQ(slower.samples, "steps");
  EXPECT_EQ(judged({{base}, {run_of_steps({100, 240, 500, 100, 100, 500})}}).verdict,
            "inconclusive");
  EXPECT_EQ(judged({{base}, {run_of_steps({100, 100, 500, 100, 100, 500, 90})}}).noise,
            std::nullopt);
}

TEST(Significance, MedianStepsSettleWhatStallsHaveBlurred) {
  const auto runs_with = [](int64_t step) {
    std::vector<RunFigures> runs;
    for (const int64_t stall : {0, 400, 900})
      runs.push_back(run_of_steps({step, step + stall / 300, step + stall, step + 3, step + 3}));
    return runs;
  };
  const Comparison slower = judged({runs_with(100), runs_with(180)});
  EXPECT_EQ(slower.verdict, "regression");
  EXPECT_EQ(slower.samples, "median_steps");
  EXPECT_EQ(judged({runs_with(100), runs_with(100)}).verdict, "inconclusive");
}

// In percent: the regressions, the inconclusive ones and those that pass. Where there is one run a
// side, its noise comes from ten steps.
std::array<double, 3> rates_of_verdicts(double deviation, int runs, double change) {
  constexpr int trials = 4000;
  std::mt19937_64 random(1);
  std::normal_distribution noise(1.0, runs > 1 ? deviation : deviation * std::sqrt(10));
  const auto side = [&](double mean) {
    std::vector<RunFigures> all;
    for (int run = 0; run < runs; ++run) {
      std::vector<int64_t> steps(runs > 1 ? 1 : 10);
      for (int64_t& step : steps) step = std::llround(mean * noise(random));
      all.push_back(run_of_steps(steps));
    }
    return all;
  };
  std::array<double, 3> rates{};
  for (int trial = 0; trial < trials; ++trial) {
    const std::string found = judged({side(1e6), side(1e6 * (1 + change))}).verdict;
    rates[found == "regression" ? 0 : found == "inconclusive" ? 1 : 2] += 100.0 / trials;
  }
  return rates;
}

TEST(Significance, FalseAlarmsAndMissesAreAtTheRatesOfTheManual) {
  const std::regex row(
      R"(\| (\d+)% \| (\d+)[^|]*\| ([\d.]+)% \| ([\d.]+)% \| ([\d.]+)% \| ([\d.]+)% \|)");
  int rows = 0;
  for (const std::string& line :
       read_lines(fs::path(__FILE__).parent_path() / "../../docs/diff.md")) {
    std::smatch cells;
    if (!std::regex_match(line, cells, row)) continue;
    ++rows;
    const double deviation = std::stod(cells[1]) / 100;
    const auto same = rates_of_verdicts(deviation, std::stoi(cells[2]), 0),
               slower = rates_of_verdicts(deviation, std::stoi(cells[2]), 0.1);
    for (int cell = 3; const double rate : {same[0], same[1], slower[2], slower[1]})
      EXPECT_NEAR(rate, std::stod(cells[cell++]), rate < 5 ? 0.3 : 1) << line;
  }
  EXPECT_GE(rows, 6);
}

}  // namespace
}  // namespace weft::test
