// weft check
#include "emulator/cli/answer.hpp"

namespace weft::cli {
namespace {

constexpr int has_errors = 1;

struct CheckArguments {
  std::string trace, clock_offsets;
  AnswerStyle style{.max_rows = 20};
};

CLI::App* add_check(CLI::App& app, CheckArguments& arguments) {
  CLI::App* command = app.add_subcommand("check", "Find errors in the program's use of MPI");
  add_trace(command, arguments.trace);
  add_style(command, arguments.style);
  add_clock_offsets(command, arguments.clock_offsets);
  command->footer(
      "The exit status is 1 for an error in the program, and 2 for trouble, such as a trace that "
      "lacks calls.\n\nExample:\n  weft check weft-trace");
  return command;
}

int check(const CheckArguments& arguments, Context& context) {
  const mpi::Run run = open_argument(arguments.trace, {arguments.clock_offsets}, context);
  const Verdict verdict = check_run(run, context.anomalies);
  print_answer(arguments.style, verdict);
  return verdict.errors > 0 ? has_errors : verdict.lacks_calls ? trouble : 0;
}

}  // namespace

Command check_command(CLI::App& app) {
  Command command = make_command(app, add_check, check);
  command.failure_status = trouble;
  return command;
}

}  // namespace weft::cli
