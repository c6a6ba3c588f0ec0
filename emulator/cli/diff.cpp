// weft diff
#include "emulator/analysis/diff/comparison_findings.hpp"
#include "emulator/analysis/diff/gates.hpp"
#include "emulator/analysis/diff/significance.hpp"
#include "emulator/cli/answer.hpp"
#include "emulator/cli/progress.hpp"
#include "emulator/run/alike_runs.hpp"
#include "emulator/study/measured_run.hpp"
#include "emulator/write/html/html_page.hpp"

namespace weft::cli {
namespace {

constexpr int regression = 1;

struct DiffArguments {
  std::vector<std::string> base, changed;
  std::string html, inconclusive = "refuse";
  std::optional<double> fail_above;  // Of the elapsed time.
  std::vector<FigureGate> gates;
  bool is_forced = false, is_whole = false;
  AnswerStyle style{.max_rows = 5};
};

// "5%", or "messages=0%".
void take_gate(const std::string& text, DiffArguments& arguments) {
  const size_t sign = text.rfind('=');
  const std::string figure = sign != std::string::npos ? text.substr(0, sign) : "elapsed";
  const std::string share = text.substr(sign + 1);
  const std::optional<double> threshold = parse_fraction(share);
  if (!threshold)
    throw CLI::ValidationError("--fail-above", printable(share) + " is not a share such as 5%");
  if (figure == "elapsed") {
    arguments.fail_above = threshold;
  } else if (is_gate_figure(figure)) {
    arguments.gates.push_back({figure, *threshold});
  } else {
    throw CLI::ValidationError(
        "--fail-above", printable(figure) + " is not one of elapsed, " + list_gate_figures());
  }
}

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
  command
      ->add_option_function<std::vector<std::string>>(
          "--fail-above",
          [&arguments](const std::vector<std::string>& texts) {
            for (const std::string& text : texts) take_gate(text, arguments);
          },
          "Exit with 1 if NEW is slower by more than this and by more than the noise. Repeat the "
          "option for other figures: " +
              list_gate_figures())
      ->allow_extra_args(false)
      ->type_name("[FIGURE=]N%");
  command
      ->add_option("--inconclusive", arguments.inconclusive,
                   "What --fail-above does if the noise may hide a regression: exit with 2, 0 or 1 "
                   "(default: refuse)")
      ->check(CLI::IsMember({"refuse", "pass", "fail"}))
      ->type_name("WHAT");
  add_force(command, arguments.is_forced);
  add_whole(command, arguments.is_whole);
  add_style(command, arguments.style);
  add_html(command, arguments.html);
  command->final_callback([&arguments] {
    if (arguments.base.empty() || arguments.changed.empty())
      throw CLI::RequiredError(arguments.base.empty() ? "BASE" : "NEW");
  });
  command->footer(
      "The exit status is 1 for a regression, and 2 for trouble.\n\nExample:\n  weft diff "
      "weft-trace/run-001 weft-trace/run-002\n  weft diff before after "
      "--fail-above 5% --fail-above messages=0% --markdown");
  return command;
}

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
  Side(const std::vector<std::string>& paths, const DiffArguments& arguments,
       Anomalies& anomalies) {
    const MeasuredRun::Options options{arguments.is_whole,
                                       arguments.html.empty() ? PictureBudget{} : picture_budget(2),
                                       progress_on};
    std::optional<size_t> incomplete;
    std::vector<int64_t> elapsed;
    for (const std::string& path : paths) {
      std::optional<Report> before;
      if (typical) before = std::move(std::exchange(typical, nullptr)->report);
      typical = std::make_unique<MeasuredRun>(path, options, anomalies);
      const Report& report = typical->report;
      if (before && report.ranks != before->ranks)
        throw Refusal("{} has {} ranks and {} has {}, so they are not runs of one side",
                      before->trace, before->ranks, path, report.ranks);
      if (before) check_comparable(*before, report, arguments.is_forced);
      if (!obstacle_of(report).empty()) incomplete = elapsed.size();
      elapsed.push_back(report.elapsed_ns);
      runs.emplace_back(report, arguments.gates);
    }
    // One run at a time is in memory, so the chosen one may be read again.
    Anomalies reported_above;
    if (const size_t chosen = incomplete.value_or(typical_run(elapsed)); chosen + 1 < paths.size())
      typical = std::make_unique<MeasuredRun>(paths[chosen], options, reported_above);
  }

  const Report& report() const { return typical->report; }
  ShownRun shown() const { return {&typical->report, typical->measurement.get(), &typical->run}; }

  std::vector<RunFigures> runs;
  std::unique_ptr<MeasuredRun> typical;  // Or one that lacks events, which must not go unseen.
};

int gate(const DiffArguments& arguments, const Comparison& comparison) {
  std::vector<Judgement> gates(comparison.gates.begin(), comparison.gates.end());
  if (arguments.fail_above) gates.push_back(comparison);
  const auto find = [&](std::string_view wanted) {
    return std::ranges::find(gates, wanted, &Judgement::verdict);
  };
  if (find(verdict::regression) != gates.end()) return regression;
  if (find(verdict::unfair) != gates.end())
    throw Refusal("{}, so --fail-above cannot judge it", comparison.obstacle);
  const auto doubtful = find(verdict::inconclusive);
  if (doubtful == gates.end() || arguments.inconclusive == "pass") return 0;
  if (arguments.inconclusive == "fail") return regression;
  throw Refusal("the comparison is inconclusive: {}. --inconclusive chooses another exit status",
                describe_runs_needed(*doubtful));
}

int diff(const DiffArguments& arguments, Context& context) {
  const Side base(choose_runs(arguments.base), arguments, context.anomalies),
      changed(choose_runs(arguments.changed), arguments, context.anomalies);
  check_comparable(base.report(), changed.report(), arguments.is_forced);
  const Comparison comparison =
      compare({&base.report(), &changed.report()}, {base.runs, changed.runs},
              arguments.fail_above.value_or(0.05), arguments.gates);
  if (!arguments.html.empty())
    write_html_page(arguments.html, std::array{base.shown(), changed.shown()}, &comparison);
  print_answer(arguments.style, comparison);
  return gate(arguments, comparison);
}

}  // namespace

Command diff_command(CLI::App& app) {
  Command command = make_command(app, add_diff, diff);
  command.failure_status = trouble;
  return command;
}

}  // namespace weft::cli
