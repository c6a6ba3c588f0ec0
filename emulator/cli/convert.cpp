// weft convert
#include "emulator/cli/launch.hpp"
#include "emulator/cli/options.hpp"
#include "emulator/cli/progress.hpp"
#include "emulator/convert/conversion.hpp"
#include "emulator/text/text.hpp"
#include "emulator/write/paraver/view_folder.hpp"

namespace weft::cli {
namespace {

constexpr std::array view_names = {"mpi", "thread", "cpu", "critical-path"};

struct ConvertArguments {
  std::string trace, output, clock_offsets;
  std::vector<std::string> views;
  int threads = 0;
  int64_t poll_gap = gaps_by_evidence;
  bool all_models = false, breakdowns = false, compresses = false;
  Selection selection;
  Sharing sharing;
  bool lint = false;
};

CLI::App* add_convert(CLI::App& app, ConvertArguments& arguments) {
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
      ->check(CLI::IsMember(std::vector<std::string>(view_names.begin(), view_names.end())))
      ->type_name("LIST");
  add_threads(command, arguments.threads);
  add_sharing(command, arguments.sharing);
  command->add_flag("-z,--gzip", arguments.compresses,
                    "Write .prv.gz files, which Paraver opens too");
  add_time(
      command, "--poll-gap", arguments.poll_gap,
      "Draw failed polls that are closer than this as one call; 0 draws each (default: as in the "
      "report)");
  add_selection(command, arguments.selection);
  command->add_flag("-l,--lint", arguments.lint,
                    "Stop with an error at the first thing that is wrong with the trace");
  command->add_flag("-b,--breakdown", arguments.breakdowns,
                    "Also write the nOS-V, Nanos6 and OpenMP breakdowns");
  command->add_flag(
      "-a,--all-models", arguments.all_models,
      "Accept the events of all of ovni's models, even if the trace does not declare them");
  add_clock_offsets(command, arguments.clock_offsets);
  command->footer(
      "Example:\n  weft convert weft-trace\n"
      "  wxparaver weft-trace/mpi.prv weft-trace/cfg/mpi/calls.cfg");
  return command;
}

void warn_of_size(const ConvertArguments& arguments, const Trace& trace, int64_t bytes) {
  std::string advice = "--from, --to and --ranks choose a part";
  if (!arguments.compresses) advice += "; -z compresses them";
  if (trace.has_messages() && arguments.views != std::vector<std::string>{"mpi"})
    advice += "; --views mpi leaves out the thread and cpu views, which show every poll";
  if (trace.has_messages()) advice += "; a longer --poll-gap folds more polls in the mpi view";
  print_notice("weft: the timelines will take about {:.1f} GB or more. {}\n",
               static_cast<double>(bytes) / 1e9, advice);
}

int convert_trace(const ConvertArguments& arguments, Context& context) {
  if (arguments.sharing.is_wanted) context.workers = join_workers(arguments.sharing.mpi);
  Workers& workers = *context.workers;
  context.anomalies = Anomalies(arguments.lint);
  Anomalies& anomalies = context.anomalies;
  const mpi::Run run =
      open_run(arguments.trace,
               {arguments.clock_offsets, arguments.threads, arguments.all_models,
                arguments.lint ? 0 : arguments.selection.from, arguments.selection.to},
               anomalies, workers);
  const Trace& trace = run.trace;
  if (trace.run_count > 1 && workers.is_first())
    fmt::print("{}\n", printable(describe_choice(trace)));

  const fs::path own = fs::is_directory(trace.folder) ? fs::path(arguments.trace)
                                                      : fs::absolute(trace.folder).parent_path();
  const fs::path folder = arguments.output.empty() ? own : fs::path(arguments.output);
  for (const char* view : view_names) {
    std::error_code error;
    const fs::path prv = folder / (std::string(view) + ".prv");
    const bool is_in_place = fs::equivalent(folder, own, error) &&
                             trace.folder.filename().string().starts_with(prv.filename().string());
    const bool is_linked = fs::equivalent(prv, trace.folder, error) ||
                           fs::equivalent(prv.string() + ".gz", trace.folder, error);
    if (trace.importer == "Paraver" && (is_in_place || is_linked))
      throw Refusal("converting {} in place would overwrite it; give -o", trace.folder.string());
  }
  Progress progress("converting");
  const ConversionResult result = convert(run,
                                          {folder,
                                           {arguments.views.begin(), arguments.views.end()},
                                           arguments.threads,
                                           arguments.poll_gap,
                                           arguments.breakdowns,
                                           std::ref(progress),
                                           arguments.selection,
                                           arguments.compresses,
                                           [&](int64_t bytes) {
                                             progress.clear();
                                             warn_of_size(arguments, trace, bytes);
                                           }},
                                          anomalies, workers);
  progress.clear();
  anomalies.pool(workers);
  if (!workers.is_first()) return 0;
  fmt::print("{}: {}, {}, {} {}\n", printable(trace.folder.string()),
             counted(trace.processes.size(), "process"), counted(trace.threads.size(), "thread"),
             counted(result.events, "event"),
             result.is_whole ? "in " + duration_text(result.duration) : "read for the window");
  if (trace.run_count == 1) fmt::print("{}\n", printable(describe(identity_of(trace))));
  if (result.replaces_another_run)
    fmt::print("removed the timelines of another run from {}\n", printable(folder.string()));
  if (trace.kept_from > 0) fmt::print("{}\n", describe_dropped(trace));
  if (!result.bursts.empty()) fmt::print("burst stats: {}\n", result.bursts);
  if (!run.clocks.empty()) fmt::print("clocks: {}\n", run.clocks);
  if (const auto& messages = result.messages) {
    fmt::print("{} matched{}, {} and {}; {}\n", counted(messages->matched, "message"),
               messages->across_edge > 0
                   ? fmt::format(" ({} across the edge of a pause)", messages->across_edge)
                   : "",
               counted(messages->unmatched_sends, "unmatched send"),
               counted(messages->unmatched_receives, "unmatched receive"),
               counted(result.collectives, "collective"));
    if (trace.kept_from > 0 && messages->partner_dropped > 0)
      fmt::print("the partners of {} sends and receives are dropped\n", messages->partner_dropped);
    if (messages->unmatched_sends + messages->unmatched_receives > 0) {
      fmt::print("wrote {}\n",
                 printable((result.files[0].parent_path() / unmatched_file).string()));
    }
  }
  for (const fs::path& file : result.files) fmt::print("wrote {}\n", printable(file.string()));
  return 0;
}

}  // namespace

Command convert_command(CLI::App& app) { return make_command(app, add_convert, convert_trace); }

}  // namespace weft::cli
