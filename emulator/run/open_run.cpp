#include "emulator/run/open_run.hpp"

#include "emulator/clocks/alignment.hpp"
#include "emulator/clocks/offsets.hpp"
#include "emulator/run/open_trace.hpp"

namespace weft {

mpi::Run open_run(const fs::path& path, const OpenOptions& options, Anomalies& anomalies,
                  Workers& workers) {
  mpi::Run run{open_trace(path, anomalies, workers)};
  Trace& trace = run.trace;
  const bool has_offsets = set_clocks(trace, options.clock_offsets, anomalies);
  if (trace.format == Format::weft) {
    run.definitions = mpi::read_definitions(trace, anomalies, workers);
    const auto is_remote = [&](const Loom& loom) { return loom.host != trace.looms[0].host; };
    if (!has_offsets && trace.importer.empty() && std::ranges::any_of(trace.looms, is_remote))
      mpi::align_clocks(run, options.threads, anomalies, workers);
  }
  for (size_t model = 0; options.all_models && model < Catalog::get().models().size(); ++model)
    trace.models.insert(static_cast<ModelId>(model));
  if (!workers.is_first()) anomalies.clear();
  return run;
}

}  // namespace weft
