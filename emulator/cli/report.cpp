// weft report
#include "emulator/cli/answer.hpp"
#include "emulator/cli/progress.hpp"
#include "emulator/write/html_page.hpp"

namespace weft::cli {

void report(const ReportArguments& arguments, Workers& workers, Anomalies& anomalies) {
  mpi::Run run = mpi::open_run(arguments.trace, arguments.clock_offsets, anomalies, workers,
                               arguments.threads);
  Progress progress("analysing");
  const auto measurement =
      measure(run, arguments.selection, anomalies, std::ref(progress), arguments.threads);
  anomalies.pool(workers);
  if (!workers.is_first()) return;
  const Report result = make_report(*measurement, anomalies);
  progress.clear();
  if (!arguments.html.empty())
    write_html_page(arguments.html, std::array{ShownRun{&result, measurement.get()}});
  print_answer(arguments.style, result);
}

}  // namespace weft::cli
