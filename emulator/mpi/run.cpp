#include "emulator/mpi/run.hpp"

#include <algorithm>

#include "emulator/mpi/clock_alignment.hpp"
#include "emulator/read/clock_offsets.hpp"

namespace weft::mpi {

Run open_run(const fs::path& path, const fs::path& clock_offsets, Anomalies& anomalies,
             Workers& workers) {
  Run run{open_trace(path, anomalies, workers)};
  const bool has_offsets = set_clocks(run.trace, clock_offsets, anomalies);
  if (run.trace.format == Format::weft) {
    run.definitions = read_definitions(run.trace, anomalies);
    const auto is_remote = [&](const Loom& loom) { return loom.host != run.trace.looms[0].host; };
    if (!has_offsets && run.trace.importer.empty() &&
        std::ranges::any_of(run.trace.looms, is_remote))
      run.clocks = align_clocks(run.trace, run.definitions, anomalies);
  }
  if (!workers.is_first()) anomalies.clear();
  return run;
}

}  // namespace weft::mpi
