#include "emulator/study/study_runs.hpp"

#include <algorithm>

#include "emulator/analysis/diff/comparison.hpp"
#include "emulator/read/otf2/importer.hpp"
#include "emulator/read/weft/folder.hpp"
#include "emulator/run/alike_runs.hpp"
#include "emulator/run/open_trace.hpp"

namespace weft {
namespace {

bool holds_one_trace(const fs::path& folder) {
  return !list_weft_runs(folder).empty() || find_otf2_anchor(folder) ||
         std::ranges::any_of(fs::directory_iterator(folder), [](const fs::directory_entry& entry) {
           return entry.is_directory() && entry.path().filename().string().starts_with("loom.");
         });
}

// A folder that is no trace itself stands for the traces and the saved reports in it.
std::vector<fs::path> traces_at(const fs::path& path) {
  if (std::error_code error; !fs::is_directory(path, error) || holds_one_trace(path)) return {path};
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    if (entry.is_directory()
            ? holds_one_trace(entry)
            : entry.is_regular_file() && (is_trace(entry) || entry.path().extension() == ".json"))
      found.push_back(entry);
  }
  std::ranges::sort(found);
  return found.empty() ? std::vector{path} : found;
}

// A saved report or a pack may stand beside its trace.
bool is_same_run(const Report& one, const Report& other) {
  return one.run.id == other.run.id && one.ranks == other.ranks &&
         one.elapsed_ns == other.elapsed_ns;
}

}  // namespace

std::vector<Report> measure_study(std::span<const std::string> arguments,
                                  const MeasuredRun::Options& options, bool may_be_unrelated,
                                  const std::function<void(const std::string&)>& notify,
                                  Anomalies& anomalies) {
  std::vector<fs::path> paths;
  for (const std::string& argument : arguments) {
    for (const fs::path& trace : traces_at(argument)) {
      const AlikeRuns runs = find_runs_of_each_size(trace);
      paths.insert(paths.end(), runs.taken.begin(), runs.taken.end());
      if (!runs.left_out.empty()) notify(describe_choice(trace, runs));
    }
  }
  std::vector<Report> reports;
  for (const fs::path& path : paths) {
    Report report = std::move(MeasuredRun(path, options, anomalies).report);
    const auto twin = std::ranges::find_if(
        reports, [&](const Report& known) { return is_same_run(known, report); });
    if (const std::string obstacle = obstacle_of(report); !obstacle.empty()) {
      notify(obstacle + ", so it is left out");
    } else if (twin != reports.end()) {
      notify(fmt::format("{} is the same run as {}, so it is left out", report.trace, twin->trace));
    } else {
      report.messages.traffic = {};
      reports.push_back(std::move(report));
    }
  }
  if (reports.empty()) throw Refusal("none of the runs is complete");
  // The largest run has the most of the program's calls.
  const Report& largest = *std::ranges::max_element(reports, {}, &Report::ranks);
  for (const Report& report : reports) check_comparable(report, largest, may_be_unrelated);
  return reports;
}

}  // namespace weft
