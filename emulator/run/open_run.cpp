#include "emulator/run/open_run.hpp"

#include "emulator/clocks/alignment.hpp"
#include "emulator/clocks/offsets.hpp"
#include "emulator/run/open_trace.hpp"
#include "emulator/run/seek.hpp"

namespace weft {

mpi::Run open_run(const fs::path& path, const OpenOptions& options, Anomalies& anomalies,
                  Workers& workers) {
  mpi::Run run{open_trace(path, anomalies, workers)};
  Trace& trace = run.trace;
  const bool has_offsets = set_clocks(trace, options.clock_offsets, anomalies);
  if (trace.format == Format::weft) {
    const auto is_remote = [&](const Loom& loom) { return loom.host != trace.looms[0].host; };
    const bool needs_fit =
        !has_offsets && trace.importer.empty() && std::ranges::any_of(trace.looms, is_remote);
    const bool seeks = options.from > 0 && options.from != never;
    if (options.from == never) seek_end(trace, workers);
    Anomalies found_again;
    if (!seeks || (needs_fit && !mpi::has_saved_fit(trace, workers)))
      run.definitions = mpi::read_definitions(trace, seeks ? found_again : anomalies, workers);
    if (needs_fit) mpi::align_clocks(run, options.threads, anomalies, workers);
    if (seeks) seek(run, options.from, options.to, anomalies, workers);
    note_starts(trace, workers);
  }
  for (size_t model = 0; options.all_models && model < Catalog::get().models().size(); ++model)
    trace.models.insert(static_cast<ModelId>(model));
  if (!workers.is_first()) anomalies.clear();
  return run;
}

}  // namespace weft
