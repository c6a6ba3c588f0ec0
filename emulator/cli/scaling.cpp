// weft scaling
#include "emulator/cli/answer.hpp"
#include "emulator/cli/progress.hpp"
#include "emulator/study/study_runs.hpp"
#include "emulator/write/answers/scaling_tables.hpp"
#include "emulator/write/html/scaling_page.hpp"

namespace weft::cli {
namespace {

struct ScalingArguments {
  std::vector<std::string> traces;
  std::string html;
  bool is_weak = false, is_whole = false, is_forced = false, is_csv = false;
  AnswerStyle style{.max_rows = 5};
};

CLI::App* add_scaling(CLI::App& app, ScalingArguments& arguments) {
  CLI::App* command = app.add_subcommand("scaling", "Say how a program scales, and what stops it");
  command
      ->add_option("TRACE", arguments.traces,
                   "Traces, folders of runs or saved `weft report --json`, in any order")
      ->required()
      ->type_name("");
  command->add_flag("--weak", arguments.is_weak,
                    "Weak scaling: the problem grows with the ranks and threads");
  add_whole(command, arguments.is_whole);
  add_force(command, arguments.is_forced);
  add_style(command, arguments.style);
  command->add_flag("--csv", arguments.is_csv, "Print CSV, with a row for each size")
      ->excludes("--json")
      ->excludes("--markdown");
  command->add_option("--html", arguments.html, "Also write one page with the table and its curves")
      ->type_name("FILE");
  command->footer("Example:\n  weft scaling weft-trace --html scaling.html");
  return command;
}

int scaling(const ScalingArguments& arguments, Context& context) {
  const std::vector<Report> reports = measure_study(
      arguments.traces, {.is_whole = arguments.is_whole, .progress = progress_on},
      arguments.is_forced,
      [](const std::string& text) { print_notice("weft: {}\n", printable(text)); },
      context.anomalies);
  const Scaling study = study_scaling(reports, arguments.is_weak);
  if (!arguments.html.empty()) write_scaling_page(arguments.html, study);
  if (arguments.is_csv) {
    fmt::print("{}", csv_of(study));
  } else {
    print_answer(arguments.style, study);
  }
  return 0;
}

}  // namespace

Command scaling_command(CLI::App& app) { return make_command(app, add_scaling, scaling); }

}  // namespace weft::cli
