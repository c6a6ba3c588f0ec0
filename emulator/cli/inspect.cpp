// weft inspect
#include "emulator/cli/answer.hpp"

namespace weft::cli {
namespace {

struct InspectArguments {
  std::string trace, clock_offsets;
  std::optional<int64_t> at;
  Selection selection;
  bool lists_all = false;
  AnswerStyle style{.max_rows = 16};
};

CLI::App* add_inspect(CLI::App& app, InspectArguments& arguments) {
  CLI::App* command = app.add_subcommand("inspect", "Show where each rank is, and why a job hangs");
  add_trace(command, arguments.trace);
  add_time(command, "--at", arguments.at,
           "Show the job at this time after its first event (default: its last event)");
  add_style(command, arguments.style);
  add_ranks(command, arguments.selection);
  command->add_flag("--definitions", arguments.lists_all,
                    "List all communicators and datatypes, not only those in use");
  add_clock_offsets(command, arguments.clock_offsets);
  command->footer("The job may still be running.\n\nExample:\n  weft inspect weft-trace");
  return command;
}

int inspect(const InspectArguments& arguments, Context& context) {
  Anomalies& anomalies = context.anomalies;
  const int64_t at = arguments.at.value_or(never);
  const mpi::Run run = open_argument(
      arguments.trace, {.clock_offsets = arguments.clock_offsets, .from = at, .to = at}, context);
  Selection{.to = at}.kept_part(run.trace);
  arguments.selection.check_ranks(run.trace);
  print_answer(arguments.style, take_snapshot(run, arguments.at, arguments.lists_all, anomalies),
               arguments.selection);
  return 0;
}

}  // namespace

Command inspect_command(CLI::App& app) { return make_command(app, add_inspect, inspect); }

}  // namespace weft::cli
