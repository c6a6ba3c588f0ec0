// weft diff
#include "emulator/analysis/measurement.hpp"
#include "emulator/cli/answer.hpp"
#include "emulator/cli/progress.hpp"

namespace weft::cli {
namespace {

Report report_of(const fs::path& path, Anomalies& anomalies) {
  std::error_code error;
  if (fs::exists(path, error) && !is_trace(path)) return read_report(path);
  // Whether a trace is complete follows from its own anomalies.
  Anomalies own;
  const mpi::Run run = mpi::open_run(path, {}, own);
  Progress progress("analysing " + path.filename().string());
  Report report = make_report(Measurement(run, {}, own, std::ref(progress)), own);
  for (const std::string& message : own.messages()) anomalies.remark(path.string(), message);
  return report;
}

struct Side {
  Side(const std::vector<std::string>& paths, Anomalies& anomalies) {
    std::vector<Report> reports;
    for (const std::string& path : paths) {
      const Report& report = reports.emplace_back(report_of(path, anomalies));
      if (report.ranks != reports[0].ranks)
        throw Refusal("{} has {} ranks and {} has {}, so they are not runs of one side", paths[0],
                      reports[0].ranks, path, report.ranks);
      elapsed.push_back(report.elapsed_ns);
    }
    const auto cut = std::ranges::find(reports, false, &Report::complete);
    typical = std::move(cut != reports.end() ? *cut : reports[typical_run(elapsed)]);
  }

  std::vector<int64_t> elapsed;
  Report typical;  // Or one that is incomplete, which must not go unseen.
};

}  // namespace

bool diff(const DiffArguments& arguments, Anomalies& anomalies) {
  const Side base(arguments.base, anomalies), changed(arguments.changed, anomalies);
  const Comparison comparison =
      compare({&base.typical, &changed.typical}, {base.elapsed, changed.elapsed},
              arguments.fail_above.value_or(0.05));
  print_answer(arguments.style, comparison);
  if (!arguments.fail_above) return true;
  // A run that broke off looks fast, and must not pass a gate for it.
  if (!base.typical.complete || (!changed.typical.complete && !comparison.regression))
    throw Refusal("{} is incomplete, so --fail-above cannot judge it",
                  (base.typical.complete ? changed : base).typical.trace);
  return !comparison.regression;
}

}  // namespace weft::cli
