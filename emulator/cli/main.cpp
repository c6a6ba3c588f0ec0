// The arguments of every command, and the exit status. CLI11 is slow to compile, so it stays here.
#include <CLI/CLI.hpp>
#include <csignal>

#include "emulator/cli/commands.hpp"
#include "emulator/read/text.hpp"
#include "tracer/format/variables.hpp"

namespace weft::cli {
namespace {

constexpr int refused = 1, wrong_call = 2;
constexpr const char* trace_help =
    "A weft trace (its newest run), one of its runs, or an ovni trace";

// Reads a time such as 2.5us into nanoseconds.
CLI::Validator duration() {
  const auto convert = [](std::string& text) -> std::string {
    static const std::map<std::string, double> units = {
        {"ns", 1}, {"us", 1e3}, {"\u00b5s", 1e3}, {"ms", 1e6}, {"s", 1e9}};
    char* rest = nullptr;
    const double number = std::strtod(text.c_str(), &rest);
    const auto unit = units.find(text == "0" ? "ns" : CLI::detail::trim_copy(rest));
    if (rest == text.c_str() || unit == units.end() ||
        !(number >= 0 && number * unit->second < 1e18)) {
      return text + " is not a time such as 500ns, 2.5us, 3ms or 1s";
    }
    text = std::to_string(std::llround(number * unit->second));
    return {};
  };
  return {convert, ""};
}

CLI::App* add_convert(CLI::App& app, ConvertArguments& arguments, bool& lint) {
  CLI::App* command = app.add_subcommand("convert", "Write Paraver timelines of a trace");
  command->add_option("TRACE", arguments.trace, trace_help)->required()->type_name("");
  command->add_option("-o,--output", arguments.output, "Where to write (default: TRACE)")
      ->type_name("DIR");
  command->add_option("--views", arguments.views, "The views to write (default: all that apply)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"mpi", "thread", "cpu"}))
      ->type_name("LIST");
  command->add_option("-j,--jobs", arguments.workers, "Worker threads (default: one for each CPU)")
      ->check(CLI::Range(1, 1 << 20).description(""))
      ->type_name("N");
  command
      ->add_option("--poll-gap", arguments.poll_gap,
                   "Failed polls closer than this fold into one state; 0 folds none (default: 5us)")
      ->transform(duration())
      ->type_name("TIME");
  command->add_flag("-l,--lint", lint, "Refuse the trace at its first anomaly");
  command->add_flag("-b,--breakdown", arguments.breakdowns,
                    "Also write the nOS-V, Nanos6 and OpenMP breakdowns");
  command->add_flag("-a,--all-models", arguments.all_models,
                    "Enable the models that no stream requires, too");
  command
      ->add_option("-c,--clock-offsets", arguments.clock_offsets,
                   "A table of clock offsets, as ovnisync writes it (default: clock-offsets.txt in "
                   "the trace)")
      ->type_name("FILE");
  command->footer(
      "Example:\n  weft convert weft-trace\n"
      "  wxparaver weft-trace/mpi.prv weft-trace/cfg/mpi/calls.cfg");
  return command;
}

CLI::App* add_dump(CLI::App& app, DumpArguments& arguments) {
  CLI::App* command = app.add_subcommand("dump", "Print a trace's events as text");
  command->add_option("TRACE", arguments.trace, trace_help)->required()->type_name("");
  CLI::App* tables = command->add_option_group("Instead of the events")->require_option(0, 1);
  tables->add_flag("--summary", arguments.summary, "Count the events by code");
  tables->add_flag("--messages", arguments.messages, "List the messages, matched or not");
  tables->add_flag("--collectives", arguments.collectives,
                   "List each member's part in each collective operation");
  tables->add_flag("--communicators", arguments.communicators,
                   "List the communicators and their members");
  tables->add_flag("--datatypes", arguments.datatypes,
                   "List the datatypes and how they were built");
  command->footer(
      "Each line has the time in ns, the rank and thread id, the code, its meaning and its "
      "fields.\n\n"
      "Example:\n  weft dump weft-trace | grep MPI_Send");
  return command;
}

CLI::App* add_export(CLI::App& app, ExportArguments& arguments) {
  CLI::App* command = app.add_subcommand("export", "Write a trace in another tool's format");
  command->add_option("TRACE", arguments.trace, trace_help)->required()->type_name("");
  command->add_option("--to", arguments.format, "The format")
      ->required()
      ->check(CLI::IsMember({"ovni"}))
      ->type_name("FORMAT");
  command->add_option("-o,--output", arguments.output, "Where to write; it must not exist")
      ->required()
      ->type_name("PATH");
  command->footer("Example:\n  weft export weft-trace --to ovni -o ovni");
  return command;
}

CLI::App* add_run(CLI::App& app, RunArguments& arguments) {
  CLI::App* command = app.add_subcommand("run", "Run a command with the tracer preloaded");
  for (const variable::Spec& setting : variable::all) {
    command
        ->add_option_function<std::string>(
            std::string(setting.option),
            [&arguments, name = setting.name](const std::string& value) {
              arguments.settings[name] = value;
            },
            fmt::format("{} (sets {}; default: {})", setting.meaning, setting.name,
                        setting.fallback))
        ->type_name(std::string(setting.value));
  }
  command->add_flag("--openmp", arguments.uses_llvm_openmp,
                    "Run OpenMP on LLVM's libomp, which can be traced, and record it");
  command->add_option("COMMAND", arguments.command, "The launcher and the program, after --")
      ->required()
      ->type_name("");
  command->positionals_at_end();
  command->footer(
      "The exit status is the command's.\n\nExample:\n  weft run -o /scratch/trace -- mpirun -n 4 "
      "./app");
  return command;
}

void warn_of(const Anomalies& anomalies) {
  for (const std::string& message : anomalies.messages())
    fmt::print(stderr, "weft: warning: {}\n", printable(message));
}

int run_command_line(int argc, char** argv) {
  CLI::App app("weft traces MPI programs and turns the traces into Paraver timelines.", "weft");
  app.set_version_flag("--version", "weft " WEFT_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Example:\n  weft run -- mpirun -n 4 ./app\n  weft convert weft-trace");
  RunArguments run_arguments;
  ConvertArguments convert_arguments;
  DumpArguments dump_arguments;
  ExportArguments export_arguments;
  bool lint = false;
  const CLI::App* run_command = add_run(app, run_arguments);
  const CLI::App* convert_command = add_convert(app, convert_arguments, lint);
  const CLI::App* dump_command = add_dump(app, dump_arguments);
  const CLI::App* export_command = add_export(app, export_arguments);
  const CLI::App* events_command =
      app.add_subcommand("events", "Print the list of all events, as Markdown")
          ->footer("Example:\n  weft events | grep MPI_Send");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : wrong_call;
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return wrong_call;
  }

  Anomalies anomalies(lint);
  try {
    if (run_command->parsed()) return run(run_arguments);
    std::signal(SIGXFSZ, SIG_IGN);  // The failed write then gets a message.
    if (convert_command->parsed()) convert(convert_arguments, anomalies);
    if (dump_command->parsed()) dump(dump_arguments, anomalies);
    if (export_command->parsed()) export_trace(export_arguments, anomalies);
    if (events_command->parsed()) events();
    if (std::fflush(stdout) != 0)
      throw Refusal("cannot write the output: {}", std::strerror(errno));
  } catch (const std::exception& error) {
    warn_of(anomalies);
    fmt::print(stderr, "weft: error: {}\n", printable(error.what()));
    return refused;
  }
  warn_of(anomalies);
  return 0;
}

}  // namespace
}  // namespace weft::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only a mistake in the options above can escape.
int main(int argc, char** argv) { return weft::cli::run_command_line(argc, argv); }
