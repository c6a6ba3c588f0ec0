// weft runs
#include "emulator/cli/answer.hpp"

namespace weft::cli {
namespace {

struct RunsArguments {
  std::string trace;
  AnswerStyle style;
};

CLI::App* add_runs(CLI::App& app, RunsArguments& arguments) {
  CLI::App* command = app.add_subcommand("runs", "List the runs in a trace's folder");
  command->add_option("TRACE", arguments.trace, "The folder")->required()->type_name("");
  add_format(command, arguments.style);
  command->footer("Example:\n  weft runs weft-trace");
  return command;
}

int runs(const RunsArguments& arguments, Context& context) {
  print_answer(arguments.style, make_run_list(arguments.trace, context.anomalies));
  return 0;
}

}  // namespace

Command runs_command(CLI::App& app) { return make_command(app, add_runs, runs); }

}  // namespace weft::cli
