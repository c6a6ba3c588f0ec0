// weft report
#include "emulator/cli/answer.hpp"
#include "emulator/cli/launch.hpp"
#include "emulator/cli/progress.hpp"
#include "emulator/write/html/html_page.hpp"

namespace weft::cli {
namespace {

struct ReportArguments {
  std::string trace, html, clock_offsets;
  int threads = 0;
  bool shows_source = false;
  Selection selection;
  AnswerStyle style;
  Sharing sharing;
};

CLI::App* add_report(CLI::App& app, ReportArguments& arguments) {
  CLI::App* command = app.add_subcommand("report", "Say why a run is slow");
  add_trace(command, arguments.trace);
  add_style(command, arguments.style);
  add_threads(command, arguments.threads);
  add_html(command, arguments.html)->excludes(add_sharing(command, arguments.sharing));
  command
      ->add_flag("--source", arguments.shows_source,
                 "Put the lines of your source that have time into that page")
      ->needs("--html");
  add_selection(command, arguments.selection);
  add_whole(command, arguments.selection.is_whole);
  add_clock_offsets(command, arguments.clock_offsets);
  command->footer("Example:\n  weft report weft-trace --from 2s --to 3s --ranks 0-7");
  return command;
}

int report(const ReportArguments& arguments, Context& context) {
  if (arguments.sharing.is_wanted) context.workers = join_workers(arguments.sharing.mpi);
  Workers& workers = *context.workers;
  Anomalies& anomalies = context.anomalies;
  const mpi::Run run = open_argument(arguments.trace,
                                     {arguments.clock_offsets, arguments.threads, false,
                                      arguments.selection.from, arguments.selection.to},
                                     context);
  Progress progress("analysing");
  const auto measurement = measure(
      run, {arguments.selection, std::ref(progress), arguments.threads, true}, anomalies, workers);
  anomalies.pool(workers);
  if (!workers.is_first()) return 0;
  const Report result = make_report(*measurement, anomalies);
  progress.clear();
  if (!arguments.html.empty())
    write_html_page(arguments.html, std::array{ShownRun{&result, measurement.get(), &anomalies,
                                                        arguments.shows_source}});
  print_answer(arguments.style, result);
  return 0;
}

}  // namespace

Command report_command(CLI::App& app) { return make_command(app, add_report, report); }

}  // namespace weft::cli
