// The arguments of every command, and the exit status. CLI11 is slow to compile, so it stays here.
#include <CLI/CLI.hpp>
#include <csignal>

#include "emulator/cli/commands.hpp"
#include "emulator/cli/launch.hpp"
#include "emulator/read/quantities.hpp"
#include "emulator/read/text.hpp"
#include "emulator/write/exports.hpp"
#include "tracer/format/variables.hpp"

namespace weft::cli {
namespace {

constexpr int refused = 1, wrong_call = 2;
constexpr int regression = 1, trouble = 2;  // As in diff(1).
constexpr const char* trace_help =
    "A weft trace (its newest run), one of its runs, an ovni trace, a .prv or a .clog2";

// An option whose text `parse` turns into the value, or refuses as not being `what`.
template <class Value>
CLI::Option* add_parsed(CLI::App* command, const std::string& name, Value& value, auto parse,
                        const std::string& what, const std::string& help) {
  return command->add_option_function<std::string>(
      name,
      [&value, parse, name, what](const std::string& text) {
        const auto parsed = parse(text);
        if (!parsed)
          throw CLI::ValidationError(name, fmt::format("{} is not {}", printable(text), what));
        value = *parsed;
      },
      help);
}

CLI::Option* add_time(CLI::App* command, const std::string& name, auto& time,
                      const std::string& help) {
  const auto parse = [](const std::string& text) {
    const auto exact = parse_duration(text);
    return exact ? std::optional<int64_t>(std::llround(*exact)) : std::nullopt;
  };
  return add_parsed(command, name, time, parse, "a time such as 500ns, 2.5us, 3ms or 1s", help)
      ->type_name("TIME");
}

void add_ranks(CLI::App* command, Selection& selection) {
  add_parsed(command, "--ranks", selection.ranks, parse_ranks, "a list of ranks such as 0-3,8",
             "Only these ranks, as in 0-3,8")
      ->type_name("LIST");
}

void add_selection(CLI::App* command, Selection& selection) {
  add_time(command, "--from", selection.from,
           "Where the time window begins, from the trace's first event");
  add_time(command, "--to", selection.to, "Where it ends");
  add_ranks(command, selection);
  command->final_callback([&selection] {
    if (selection.from >= selection.to) throw CLI::ValidationError("--from", "must be before --to");
  });
}

void add_trace(CLI::App* command, std::string& trace) {
  command->add_option("TRACE", trace, trace_help)->required()->type_name("");
}

void add_clock_offsets(CLI::App* command, std::string& file) {
  command
      ->add_option("-c,--clock-offsets", file,
                   "A table of clock offsets, as ovnisync writes it (default: clock-offsets.txt in "
                   "the trace)")
      ->type_name("FILE");
}

CLI::Option* add_html(CLI::App* command, std::string& file) {
  return command
      ->add_option("--html", file, "Also write one page with the timeline, for any browser")
      ->type_name("FILE");
}

void add_style(CLI::App* command, AnswerStyle& style) {
  CLI::Option* json = command->add_flag("--json", style.is_json, "Print JSON");
  command->add_flag("--markdown", style.is_markdown, "Print Markdown")->excludes(json);
  command
      ->add_option("--top", style.most_rows,
                   fmt::format("Rows a table; 0 for all (default: {})", style.most_rows))
      ->check(CLI::Range(0, INT32_MAX).description(""))
      ->type_name("N");
}

void add_threads(CLI::App* command, int& threads) {
  command->add_option("-j,--jobs", threads, "Threads (default: one for each CPU)")
      ->check(CLI::Range(1, 1 << 20).description(""))
      ->type_name("N");
}

struct Sharing {
  bool is_wanted = false;
  std::string mpi;
};

CLI::Option* add_sharing(CLI::App* command, Sharing& sharing) {
  CLI::Option* option =
      command->add_flag("--distributed", sharing.is_wanted,
                        "Share the work among the processes that mpirun or srun starts");
  command->add_option("--mpi", sharing.mpi, "The MPI to use for that (default: the launcher's)")
      ->check(CLI::IsMember({"openmpi", "mpich"}))
      ->needs(option)
      ->type_name("NAME");
  return option;
}

CLI::App* add_convert(CLI::App& app, ConvertArguments& arguments, Sharing& sharing, bool& lint) {
  CLI::App* command = app.add_subcommand("convert", "Write Paraver timelines of a trace");
  add_trace(command, arguments.trace);
  command
      ->add_option("-o,--output", arguments.output, "Where to write (default: the trace's folder)")
      ->type_name("DIR");
  command
      ->add_option("--views", arguments.views,
                   "The views to write (default: the first three, where they apply)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"mpi", "thread", "cpu", "critical-path"}))
      ->type_name("LIST");
  add_threads(command, arguments.threads);
  add_sharing(command, sharing);
  command->add_flag("-z,--gzip", arguments.compresses,
                    "Write .prv.gz files, which Paraver opens too");
  add_time(command, "--poll-gap", arguments.poll_gap,
           "Failed polls closer than this fold into one state; 0 folds none (default: 5us)");
  add_selection(command, arguments.selection);
  command->add_flag("-l,--lint", lint, "Refuse the trace at its first anomaly");
  command->add_flag("-b,--breakdown", arguments.breakdowns,
                    "Also write the nOS-V, Nanos6 and OpenMP breakdowns");
  command->add_flag("-a,--all-models", arguments.all_models,
                    "Enable the models that no stream requires, too");
  add_clock_offsets(command, arguments.clock_offsets);
  command->footer(
      "Example:\n  weft convert weft-trace\n"
      "  wxparaver weft-trace/mpi.prv weft-trace/cfg/mpi/calls.cfg");
  return command;
}

CLI::App* add_dump(CLI::App& app, DumpArguments& arguments) {
  CLI::App* command = app.add_subcommand("dump", "Print a trace's events as text");
  add_trace(command, arguments.trace);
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

CLI::App* add_report(CLI::App& app, ReportArguments& arguments, Sharing& sharing) {
  CLI::App* command = app.add_subcommand("report", "Say why a run is slow");
  add_trace(command, arguments.trace);
  add_style(command, arguments.style);
  add_threads(command, arguments.threads);
  add_html(command, arguments.html)->excludes(add_sharing(command, sharing));
  add_selection(command, arguments.selection);
  add_clock_offsets(command, arguments.clock_offsets);
  command->footer("Example:\n  weft report weft-trace --from 2s --to 3s --ranks 0-7");
  return command;
}

CLI::App* add_inspect(CLI::App& app, InspectArguments& arguments) {
  CLI::App* command = app.add_subcommand("inspect", "Show where each rank is, and why a job hangs");
  add_trace(command, arguments.trace);
  add_time(command, "--at", arguments.at,
           "The instant, from the trace's first event (default: its last)");
  add_style(command, arguments.style);
  add_ranks(command, arguments.selection);
  command->add_flag("--definitions", arguments.lists_all,
                    "List all communicators and datatypes, not only those in use");
  add_clock_offsets(command, arguments.clock_offsets);
  command->footer("The job may still be running.\n\nExample:\n  weft inspect weft-trace");
  return command;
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
  add_side("BASE", "--base", arguments.base, "A trace, or a saved `weft report --json`");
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
      "weft-trace/run-001 weft-trace/run-002\n  weft diff --base old/run-* --new weft-trace/run-* "
      "--fail-above 5% --markdown");
  return command;
}

CLI::App* add_replay(CLI::App& app, ReplayArguments& arguments) {
  CLI::App* command = app.add_subcommand(
      "replay", "Predict a run's time on another network, faster CPUs or more cores");
  add_trace(command, arguments.trace);
  const auto checked = [](const std::string& option, replay::Setting setting) {
    if (const std::string fault = replay::fault_of(setting); !fault.empty())
      throw CLI::ValidationError(option, printable(fault));
    return setting;
  };
  command->add_flag(
      "--ideal", arguments.is_ideal,
      "Start from zero latency and infinite bandwidth, not from the network fitted to the trace");
  command
      ->add_option("--machine", arguments.machine_file,
                   "Lines such as \"latency = 2us\", which the options below override")
      ->type_name("FILE");
  for (const replay::Parameter& parameter : replay::parameters()) {
    const std::string option = std::string("--") + parameter.name;
    command
        ->add_option_function<std::vector<std::string>>(
            option,
            [&, checked, option](const auto& values) {
              for (const std::string& value : values)
                arguments.settings.push_back(checked(option, {parameter.name, value}));
            },
            fmt::format("{}: {}", parameter.meaning, parameter.value))
        ->allow_extra_args(false)
        ->type_name("VALUE");
  }
  command
      ->add_option_function<std::string>(
          "--sweep",
          [&, checked](const std::string& text) {
            const size_t equals = text.rfind('='), first = text.find('=');
            if (equals == std::string::npos)
              throw CLI::ValidationError("--sweep", "expected a list such as latency=1us,10us");
            for (const std::string& value : CLI::detail::split(text.substr(equals + 1), ','))
              arguments.sweep.push_back(
                  checked("--sweep",
                          {text.substr(0, first), text.substr(first + 1, equals - first) + value}));
          },
          "Also tabulate the time against one of those, as in latency=1us,10us,100us")
      ->type_name("NAME=LIST");
  CLI::Option* cores = command
                           ->add_option("--cores", arguments.cores,
                                        "Run the trace's tasks on this many cores a rank")
                           ->check(CLI::Range(1, 1 << 20).description(""))
                           ->type_name("N");
  command
      ->add_flag("--all-dependences", arguments.keeps_all_dependences,
                 "A task that writes also waits for earlier readers and writers")
      ->needs(cores);
  command->add_option("-o,--output", arguments.output, "Write the predicted run there, as a trace")
      ->type_name("DIR");
  add_style(command, arguments.style);
  add_clock_offsets(command, arguments.clock_offsets);
  command->footer(
      "Example:\n  weft replay weft-trace --latency 2us --bandwidth 10GB/s -o predicted\n  weft "
      "replay weft-trace --cores 8");
  return command;
}

CLI::App* add_export(CLI::App& app, ExportArguments& arguments) {
  CLI::App* command = app.add_subcommand("export", "Write a trace in another tool's format");
  add_trace(command, arguments.trace);
  std::vector<std::string> formats;
  for (const ExportFormat& format : export_formats) formats.emplace_back(format.name);
  command->add_option("--to", arguments.format, "The format")
      ->required()
      ->check(CLI::IsMember(formats))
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
  CLI::App app("weft traces MPI programs and explains them, in words and as Paraver timelines.",
               "weft");
  app.set_version_flag("--version", "weft " WEFT_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Example:\n  weft run -- mpirun -n 4 ./app\n  weft report weft-trace\n  weft convert "
      "weft-trace");
  RunArguments run_arguments;
  ConvertArguments convert_arguments;
  DumpArguments dump_arguments;
  ReportArguments report_arguments;
  InspectArguments inspect_arguments;
  DiffArguments diff_arguments;
  ReplayArguments replay_arguments;
  ExportArguments export_arguments;
  Sharing sharing;
  bool lint = false;
  const CLI::App* run_command = add_run(app, run_arguments);
  const CLI::App* report_command = add_report(app, report_arguments, sharing);
  const CLI::App* inspect_command = add_inspect(app, inspect_arguments);
  const CLI::App* diff_command = add_diff(app, diff_arguments);
  const CLI::App* replay_command = add_replay(app, replay_arguments);
  const CLI::App* convert_command = add_convert(app, convert_arguments, sharing, lint);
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
  bool passes = true;
  auto workers = std::make_unique<Workers>(nullptr);
  try {
    if (run_command->parsed()) return run(run_arguments);
    std::signal(SIGXFSZ, SIG_IGN);  // The failed write then gets a message.
    if (sharing.is_wanted) workers = join_workers(sharing.mpi);
    if (convert_command->parsed()) convert(convert_arguments, *workers, anomalies);
    if (report_command->parsed()) report(report_arguments, *workers, anomalies);
    if (inspect_command->parsed()) inspect(inspect_arguments, anomalies);
    if (diff_command->parsed()) passes = diff(diff_arguments, anomalies);
    if (replay_command->parsed()) predict(replay_arguments, anomalies);
    if (dump_command->parsed()) dump(dump_arguments, anomalies);
    if (export_command->parsed()) export_trace(export_arguments, anomalies);
    if (events_command->parsed()) events();
    if (std::fflush(stdout) != 0)
      throw Refusal("cannot write the output: {}", std::strerror(errno));
    workers->meet();
  } catch (const Dismissed&) {
    return refused;
  } catch (const std::exception& error) {
    if (!workers->fail()) return refused;
    warn_of(anomalies);
    fmt::print(stderr, "weft: error: {}\n", printable(error.what()));
    return diff_command->parsed() ? trouble : refused;
  }
  if (workers->is_first()) warn_of(anomalies);
  return passes ? 0 : regression;
}

}  // namespace
}  // namespace weft::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only a mistake in the options above can escape.
int main(int argc, char** argv) { return weft::cli::run_command_line(argc, argv); }
