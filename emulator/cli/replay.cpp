// weft replay
#include "emulator/cli/answer.hpp"
#include "emulator/cli/standard_streams.hpp"
#include "emulator/text/text.hpp"
#include "emulator/write/paraver/task_views.hpp"
#include "emulator/write/weft/predicted_trace.hpp"
#include "tracer/format/layout.hpp"

namespace weft::cli {
namespace {

struct ReplayArguments {
  std::string trace, output, machine_file, clock_offsets;
  bool is_ideal = false, keeps_all_dependences = false;
  std::vector<replay::Setting> settings, sweep;
  int64_t cores = 0;
  AnswerStyle style;
};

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
      "Use zero latency and infinite bandwidth, and not the network that is fitted to the trace");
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
          "Also predict the time for several values of one parameter, as in latency=1us,10us,100us")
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

int predict(const ReplayArguments& arguments, Context& context) {
  Anomalies& anomalies = context.anomalies;
  replay::Question question{arguments.is_ideal,
                            {},
                            arguments.sweep,
                            arguments.cores,
                            arguments.keeps_all_dependences,
                            !arguments.output.empty()};
  if (!arguments.machine_file.empty())
    question.settings = replay::read_machine_file(arguments.machine_file);
  question.settings.insert(question.settings.end(), arguments.settings.begin(),
                           arguments.settings.end());
  const mpi::Run run = open_argument(arguments.trace, {arguments.clock_offsets}, context);
  // A prediction must not pass for the newest real run.
  if (std::error_code error; fs::equivalent(arguments.output, run.trace.folder / "..", error) &&
                             format::run_number(run.trace.folder.filename().string()))
    throw Refusal("{} holds the measured runs; name another folder", arguments.output);
  const replay::Replay replay = replay::replay_run(run, question, anomalies);
  std::vector<fs::path> written;
  if (!arguments.output.empty()) {
    written = {write_predicted_trace(replay, arguments.output)};
    Anomalies reported_above;
    const ViewFolder folder(arguments.output, open_trace(written[0], reported_above));
    if (replay.program.has_tasks())
      written.insert(written.end(),
                     {write_task_timeline(replay, folder), write_task_graph(replay, folder)});
  }
  print_answer(arguments.style, replay.prediction);
  for (const fs::path& path : written) print_notice("wrote {}\n", printable(path.string()));
  return 0;
}

}  // namespace

Command replay_command(CLI::App& app) { return make_command(app, add_replay, predict); }

}  // namespace weft::cli
