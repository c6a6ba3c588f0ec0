// weft inspect
#include "emulator/analysis/instant.hpp"
#include "emulator/cli/answer.hpp"

namespace weft::cli {

void inspect(const InspectArguments& arguments, Anomalies& anomalies) {
  const mpi::Run run = mpi::open_run(arguments.trace, arguments.clock_offsets, anomalies);
  arguments.selection.check_ranks(run.trace);
  const Instant instant(run, arguments.at, anomalies);
  print_answer(arguments.style, take_snapshot(instant, arguments.lists_all, anomalies),
               arguments.selection);
}

}  // namespace weft::cli
