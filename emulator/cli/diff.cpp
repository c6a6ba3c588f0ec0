// weft diff
#include "emulator/cli/answer.hpp"
#include "emulator/cli/progress.hpp"
#include "emulator/run/alike_runs.hpp"
#include "emulator/write/html/html_page.hpp"

namespace weft::cli {
namespace {

constexpr int regression = 1;

struct DiffArguments {
  std::vector<std::string> base, changed;
  std::string html;
  std::optional<double> fail_above;
  AnswerStyle style{.most_rows = 5};
};

CLI::App* add_diff(CLI::App& app, DiffArguments& arguments) {
  CLI::App* command = app.add_subcommand("diff", "Say what changed between two runs");
  const auto add_side = [&](const std::string& name, const std::string& option,
                            std::vector<std::string>& runs, const std::string& help) {
    command
        ->add_option_function<std::string>(
            name, [&runs](const std::string& path) { runs.push_back(path); }, help)
        ->type_name("");
    command
        ->add_option_function<std::vector<std::string>>(
            option,
            [&runs](const auto& paths) { runs.insert(runs.end(), paths.begin(), paths.end()); },
            "Several runs for " + name + ", to tell change from noise")
        ->type_name("RUN");
  };
  add_side("BASE", "--base", arguments.base,
           "A run, a folder of runs, or a saved `weft report --json`");
  add_side("NEW", "--new", arguments.changed, "The same, for the run to judge");
  add_parsed(command, "--fail-above", arguments.fail_above, parse_fraction, "a share such as 5%",
             "Exit with 1 if NEW is slower by more than this, and than the noise")
      ->type_name("N%");
  add_style(command, arguments.style);
  add_html(command, arguments.html);
  command->final_callback([&arguments] {
    if (arguments.base.empty() || arguments.changed.empty())
      throw CLI::RequiredError(arguments.base.empty() ? "BASE" : "NEW");
  });
  command->footer(
      "The exit status is 1 for a regression, and 2 for trouble.\n\nExample:\n  weft diff "
      "weft-trace/run-001 weft-trace/run-002\n  weft diff before after "
      "--fail-above 5% --markdown");
  return command;
}

// A trace that has been measured, or a saved report.
struct Source {
  Source(const fs::path& path, bool is_drawn, Anomalies& anomalies) {
    if (std::error_code error; fs::exists(path, error) && !is_trace(path)) {
      report = read_report(path);
      return;
    }
    Progress progress("analysing " + path.filename().string());
    run = open_run(path, {}, own);
    measurement = measure(run, {.progress = std::ref(progress)}, own);
    report = make_report(*measurement, own);
    if (!is_drawn) measurement.reset();
    anomalies.relay(path.string(), own);
  }

  Anomalies own;  // Whether a trace is complete follows from these.
  mpi::Run run;
  std::unique_ptr<Measurement> measurement;
  Report report;
};

// A folder of runs stands for all that repeat its newest.
std::vector<std::string> choose_runs(const std::vector<std::string>& arguments) {
  std::vector<std::string> paths;
  for (const std::string& argument : arguments) {
    const AlikeRuns runs = find_alike_runs(argument);
    paths.insert(paths.end(), runs.taken.begin(), runs.taken.end());
    if (runs.taken.size() > 1 || !runs.left_out.empty())
      print_notice("weft: {}\n", printable(describe_choice(argument, runs)));
  }
  return paths;
}

struct Side {
  Side(const std::vector<std::string>& paths, bool is_drawn, Anomalies& anomalies) {
    std::optional<size_t> incomplete;
    for (const std::string& path : paths) {
      const int32_t ranks = typical ? typical->report.ranks : 0;
      typical.reset();
      typical = std::make_unique<Source>(path, is_drawn, anomalies);
      const Report& report = typical->report;
      if (ranks != 0 && report.ranks != ranks)
        throw Refusal("{} has {} ranks and {} has {}, so they are not runs of one side", paths[0],
                      ranks, path, report.ranks);
      if (!report.complete || report.kept_from_ns > 0) incomplete = elapsed.size();
      elapsed.push_back(report.elapsed_ns);
      runs.push_back(report.run);
    }
    // One run at a time is in memory, so the chosen one may be read again.
    Anomalies reported_above;
    if (const size_t chosen = incomplete.value_or(typical_run(elapsed)); chosen + 1 < paths.size())
      typical = std::make_unique<Source>(paths[chosen], is_drawn, reported_above);
  }

  const Report& report() const { return typical->report; }
  ShownRun shown() const { return {&typical->report, typical->measurement.get()}; }

  std::vector<int64_t> elapsed;
  std::vector<RunIdentity> runs;
  std::unique_ptr<Source> typical;  // Or one that lacks events, which must not go unseen.
};

int diff(const DiffArguments& arguments, Context& context) {
  Anomalies& anomalies = context.anomalies;
  const bool is_drawn = !arguments.html.empty();
  const Side base(choose_runs(arguments.base), is_drawn, anomalies),
      changed(choose_runs(arguments.changed), is_drawn, anomalies);
  if (base.report().partial != changed.report().partial)
    throw Refusal(
        "{} covers a window, some ranks or what --keep has left, and the other side is a whole run",
        (base.report().partial ? base : changed).report().trace);
  Comparison comparison =
      compare({&base.report(), &changed.report()}, {base.elapsed, changed.elapsed},
              arguments.fail_above.value_or(0.05));
  comparison.runs = {base.runs, changed.runs};
  if (is_drawn)
    write_html_page(arguments.html, std::array{base.shown(), changed.shown()}, &comparison);
  print_answer(arguments.style, comparison);
  if (!arguments.fail_above) return 0;
  for (const Side* side : {&base, &changed}) {
    if (side->report().kept_from_ns > 0)
      throw Refusal("--keep has dropped events of {}, so --fail-above cannot judge it",
                    side->report().trace);
  }
  // A run that broke off looks fast, and must not pass a gate for it.
  if (!base.report().complete || (!changed.report().complete && !comparison.regression))
    throw Refusal("{} is incomplete, so --fail-above cannot judge it",
                  (base.report().complete ? changed : base).report().trace);
  return comparison.regression ? regression : 0;
}

}  // namespace

Command diff_command(CLI::App& app) {
  Command command = make_command(app, add_diff, diff);
  command.failure_status = trouble;
  return command;
}

}  // namespace weft::cli
