#include "emulator/analysis/report/step_findings.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "emulator/analysis/report/stretch_names.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

std::string describe_loop(const Report& report) {
  const Steps& steps = report.steps;
  std::string text = fmt::format("The main loop makes {}, of {} at the median.",
                                 counted(steps.count, "step"), duration_text(steps.median_ns));
  if (report.budget.unrecorded < 0.02 && !report.partial && report.complete &&
      ratio(steps.startup_ns + steps.shutdown_ns, report.elapsed_ns) >= 0.05)
    text += fmt::format(
        " Start-up takes {} and shut-down {}, so a longer run takes {} more for each further step.",
        duration_text(steps.startup_ns), duration_text(steps.shutdown_ns),
        duration_text(steps.time_ns / steps.count));
  if (steps.count >= 20 && std::abs(steps.drift) >= 0.2)
    text += fmt::format(" The steps of the last quarter take {} {} than those of the first.",
                        percent_text(std::abs(steps.drift)), steps.drift > 0 ? "longer" : "less");
  return text;
}

std::string describe_time(const Report& report, int64_t time) {
  return fmt::format("{} ({} of the run)", duration_text(time),
                     percent_text(ratio(time, report.elapsed_ns)));
}

// A few that stand out from the other outliers are named. Else a kind of step that is slow, and as
// frequent as the outliers, is what they are.
std::string describe_outliers(const Report& report) {
  constexpr size_t max_named = 5;
  const Steps& steps = report.steps;
  std::vector<int64_t> indices;
  int64_t named = 0;
  for (const StepOutlier& outlier : steps.outliers) {
    if ((outlier.time_ns - steps.median_ns) * 5 < steps.outliers[0].time_ns - steps.median_ns)
      break;
    indices.push_back(outlier.index);
    named += outlier.time_ns;
  }
  std::ranges::sort(indices);
  if (indices.size() == 1)
    return fmt::format("Step {} takes {}.", indices[0], describe_time(report, named));
  if (indices.size() <= max_named)
    return fmt::format("Steps {} and {} take {}.",
                       fmt::join(indices.begin(), indices.end() - 1, ", "), indices.back(),
                       describe_time(report, named));
  std::string text = fmt::format("{} slow steps take {}.", steps.outlier_count,
                                 describe_time(report, steps.outlier_ns));
  for (const StepKind& kind : steps.kinds) {
    if (kind.median_ns * 2 > steps.median_ns * 3 &&
        kind.count * kind.median_ns * 3 > steps.outlier_ns * 2)
      return fmt::format("{} The {} steps that call {} take {} each.", text, kind.count,
                         describe(report.sites[kind.call]), duration_text(kind.median_ns));
  }
  return text;
}

}  // namespace

std::string describe_excess(const Report& report, const StepOutlier& outlier) {
  if (outlier.stretch < 0) return "";
  const std::string place = describe(report, report.stretches[outlier.stretch]);
  if (outlier.waited_for_rank < 0)
    return fmt::format("{} more in {}", duration_text(outlier.excess_ns), place);
  return fmt::format("{} more waiting for rank {} in {}", duration_text(outlier.excess_ns),
                     outlier.waited_for_rank, place);
}

std::vector<Finding> describe_steps(const Report& report) {
  const Steps& steps = report.steps;
  if (steps.count == 0) return {};
  std::vector<Finding> found = {{.text = describe_loop(report), .topic = "main_loop"}};
  if (ratio(steps.outlier_ns - steps.outlier_count * steps.median_ns, report.elapsed_ns) < 0.1)
    return found;
  const StepOutlier& longest = steps.outliers[0];
  std::string text = describe_outliers(report);
  if (longest.stretch >= 0)
    text += fmt::format(" In step {}, rank {} spends {}.", longest.index, steps.rank,
                        describe_excess(report, longest));
  found.push_back(
      {std::move(text), steps.rank, longest.begin_ns, longest.begin_ns + longest.time_ns});
  return found;
}

}  // namespace weft
