#include "emulator/run/open_run.hpp"

#include "emulator/clocks/alignment.hpp"
#include "emulator/clocks/offsets.hpp"
#include "emulator/run/open_trace.hpp"

namespace weft::mpi {

Run open_run(const fs::path& path, const fs::path& clock_offsets, Anomalies& anomalies,
             Workers& workers, int threads) {
  Run run{open_trace(path, anomalies, workers)};
  const bool has_offsets = set_clocks(run.trace, clock_offsets, anomalies);
  if (run.trace.format == Format::weft) {
    run.definitions = read_definitions(run.trace, anomalies);
    const auto is_remote = [&](const Loom& loom) { return loom.host != run.trace.looms[0].host; };
    if (!has_offsets && run.trace.importer.empty() &&
        std::ranges::any_of(run.trace.looms, is_remote))
      share_among_threads(run, team_size(run.trace, threads), anomalies,
                          [](Run& own, Anomalies& found) {
                            own.clocks = align_clocks(own.trace, own.definitions, found);
                          });
  }
  if (!workers.is_first()) anomalies.clear();
  return run;
}

}  // namespace weft::mpi
