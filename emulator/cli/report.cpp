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
  bool shows_source = false, skips_advice = false;
  Selection selection;
  AnswerStyle style;
  Sharing sharing;
};

CLI::App* add_report(CLI::App& app, ReportArguments& arguments) {
  CLI::App* command = app.add_subcommand("report", "Say why a run is slow");
  add_trace(command, arguments.trace);
  add_style(command, arguments.style);
  add_threads(command, arguments.threads);
  add_sharing(command, arguments.sharing);
  add_html(command, arguments.html);
  command
      ->add_flag("--source", arguments.shows_source,
                 "Put the source lines that take time into that page")
      ->needs("--html");
  command->add_flag("--no-advice", arguments.skips_advice,
                    "Do not work out what each fix would save, which is faster");
  add_selection(command, arguments.selection);
  add_whole(command, arguments.selection.is_whole);
  add_clock_offsets(command, arguments.clock_offsets);
  command->footer("Example:\n  weft report weft-trace --from 2s --to 3s --ranks 0-7");
  return command;
}

// The page's check takes one of the threads, unless both passes at once would take much memory.
bool checks_beside(const ReportArguments& arguments, const Trace& trace, const Workers& workers) {
  constexpr size_t max_streams = 1024;
  return !arguments.html.empty() && workers.is_alone() && thread_count(arguments.threads, 2) > 1 &&
         trace.threads.size() <= max_streams;
}

int report(const ReportArguments& arguments, Context& context) {
  if (arguments.sharing.is_wanted) context.workers = join_workers(arguments.sharing.mpi);
  Workers& workers = *context.workers;
  Anomalies& anomalies = context.anomalies;
  const Selection& selection = arguments.selection;
  const OpenOptions opening{arguments.clock_offsets, arguments.threads, false, selection.from,
                            selection.to};
  const mpi::Run run = open_argument(arguments.trace, opening, context);
  const Anomalies of_opening = anomalies;
  const bool has_page = !arguments.html.empty(),
             is_beside = checks_beside(arguments, run.trace, workers);
  Progress progress("analysing");
  const MeasureOptions options{
      selection, std::ref(progress), std::max(arguments.threads - (is_beside ? 1 : 0), 0),
      !arguments.skips_advice, has_page ? picture_budget(1) : PictureBudget{}};

  std::unique_ptr<Measurement> measurement;
  ShownRun shown{.run = &run, .shows_source = arguments.shows_source};
  const Job check = [&] { shown.checked.check(*shown.run, selection, of_opening); };
  std::vector<Job> jobs = {[&] { measurement = measure(run, options, anomalies, workers); }};
  if (is_beside) jobs.push_back(check);
  run_side_by_side(jobs.size(), jobs);
  anomalies.pool(workers);
  if (!workers.is_first()) return 0;

  const Report result = make_report(*measurement, anomalies);
  if (has_page) {
    // A worker has opened only its share.
    Anomalies reported_above;
    std::optional<mpi::Run> whole;
    if (!workers.is_alone())
      shown.run = &whole.emplace(open_run(run.trace.folder, opening, reported_above));
    if (!is_beside) check();
    shown.report = &result;
    shown.measurement = measurement.get();
    write_html_page(arguments.html, std::span(&shown, 1));
  }
  progress.clear();
  print_answer(arguments.style, result);
  return 0;
}

}  // namespace

Command report_command(CLI::App& app) { return make_command(app, add_report, report); }

}  // namespace weft::cli
