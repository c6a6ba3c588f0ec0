// weft diff
#include "emulator/cli/answer.hpp"
#include "emulator/cli/progress.hpp"
#include "emulator/write/html_page.hpp"

namespace weft::cli {
namespace {

// A trace that has been measured, or a saved report.
struct Source {
  Source(const fs::path& path, Anomalies& anomalies) {
    if (std::error_code error; fs::exists(path, error) && !is_trace(path)) {
      report = read_report(path);
      return;
    }
    Progress progress("analysing " + path.filename().string());
    run = mpi::open_run(path, {}, own);
    measurement = measure(run, Selection{}, own, std::ref(progress));
    report = make_report(*measurement, own);
    for (const std::string& message : own.messages()) anomalies.remark(path.string(), message);
  }

  Anomalies own;  // Whether a trace is complete follows from these.
  mpi::Run run;
  std::unique_ptr<Measurement> measurement;
  Report report;
};

struct Side {
  Side(const std::vector<std::string>& paths, Anomalies& anomalies) {
    std::optional<size_t> incomplete;
    for (const std::string& path : paths) {
      const int32_t ranks = typical ? typical->report.ranks : 0;
      typical.reset();
      typical = std::make_unique<Source>(path, anomalies);
      const Report& report = typical->report;
      if (ranks != 0 && report.ranks != ranks)
        throw Refusal("{} has {} ranks and {} has {}, so they are not runs of one side", paths[0],
                      ranks, path, report.ranks);
      if (!report.complete) incomplete = elapsed.size();
      elapsed.push_back(report.elapsed_ns);
    }
    // One run at a time is in memory, so the chosen one may be read again.
    Anomalies reported_above;
    if (const size_t chosen = incomplete.value_or(typical_run(elapsed)); chosen + 1 < paths.size())
      typical = std::make_unique<Source>(paths[chosen], reported_above);
  }

  const Report& report() const { return typical->report; }
  ShownRun shown() const { return {&typical->report, typical->measurement.get()}; }

  std::vector<int64_t> elapsed;
  std::unique_ptr<Source> typical;  // Or one that is incomplete, which must not go unseen.
};

}  // namespace

bool diff(const DiffArguments& arguments, Anomalies& anomalies) {
  const Side base(arguments.base, anomalies), changed(arguments.changed, anomalies);
  if (base.report().partial != changed.report().partial)
    throw Refusal("{} is a report of a window or of some ranks, and the other side is a whole run",
                  (base.report().partial ? base : changed).report().trace);
  const Comparison comparison =
      compare({&base.report(), &changed.report()}, {base.elapsed, changed.elapsed},
              arguments.fail_above.value_or(0.05));
  if (!arguments.html.empty())
    write_html_page(arguments.html, std::array{base.shown(), changed.shown()}, &comparison);
  print_answer(arguments.style, comparison);
  if (!arguments.fail_above) return true;
  // A run that broke off looks fast, and must not pass a gate for it.
  if (!base.report().complete || (!changed.report().complete && !comparison.regression))
    throw Refusal("{} is incomplete, so --fail-above cannot judge it",
                  (base.report().complete ? changed : base).report().trace);
  return !comparison.regression;
}

}  // namespace weft::cli
