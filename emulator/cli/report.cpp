// weft report
#include "emulator/analysis/measurement.hpp"
#include "emulator/cli/answer.hpp"
#include "emulator/cli/progress.hpp"

namespace weft::cli {

void report(const ReportArguments& arguments, Anomalies& anomalies) {
  const mpi::Run run = mpi::open_run(arguments.trace, arguments.clock_offsets, anomalies);
  Progress progress("analysing");
  const Report result =
      make_report(Measurement(run, arguments.selection, anomalies, std::ref(progress)), anomalies);
  progress.clear();
  print_answer(arguments.style, result);
}

}  // namespace weft::cli
