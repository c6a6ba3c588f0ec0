// Tells a change from noise.
#pragma once

#include "emulator/analysis/diff/comparison.hpp"

namespace weft {

namespace verdict {
constexpr const char *regression = "regression", *improvement = "improvement",
                     *within_threshold = "within_threshold", *inconclusive = "inconclusive",
                     *unfair = "unfair";
}

double mean_of(std::span<const double> values);

// From a figure's value in each run.
Judgement judge(const Both<std::vector<double>>& values, double threshold,
                bool is_more_worse = true);

// Sets the comparison's judgement, and `samples`.
void judge_elapsed_time(const Both<std::vector<RunFigures>>& runs, double threshold,
                        Comparison& comparison);

}  // namespace weft
