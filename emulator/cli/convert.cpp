// weft convert
#include "emulator/cli/commands.hpp"
#include "emulator/cli/progress.hpp"
#include "emulator/read/text.hpp"
#include "emulator/write/conversion.hpp"

namespace weft::cli {

void convert(const ConvertArguments& arguments, Workers& workers, Anomalies& anomalies) {
  mpi::Run run = mpi::open_run(arguments.trace, arguments.clock_offsets, anomalies, workers,
                               arguments.threads);
  Trace& trace = run.trace;
  for (size_t model = 0; arguments.all_models && model < Catalog::get().models().size(); ++model) {
    trace.models.insert(static_cast<ModelId>(model));
  }

  const fs::path own =
      trace.importer.empty() ? fs::path(arguments.trace) : fs::absolute(trace.folder).parent_path();
  const fs::path folder = arguments.output.empty() ? own : fs::path(arguments.output);
  for (const char* view : {"mpi", "thread", "cpu", "critical-path"}) {
    std::error_code error;
    if (trace.importer == "Paraver" && fs::equivalent(folder, own, error) &&
        trace.folder.filename().string().starts_with(std::string(view) + ".prv"))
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
                                           arguments.compresses},
                                          anomalies);
  progress.clear();
  anomalies.pool(workers);
  if (!workers.is_first()) return;
  fmt::print("{}: {}, {}, {} {}\n", printable(trace.folder.string()),
             counted(trace.processes.size(), "process"), counted(trace.threads.size(), "thread"),
             counted(result.events, "event"),
             result.is_whole ? "in " + duration_text(result.duration) : "read for the window");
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
    if (messages->unmatched_sends + messages->unmatched_receives > 0) {
      fmt::print("wrote {}\n",
                 printable((result.files[0].parent_path() / "unmatched.txt").string()));
    }
  }
  for (const fs::path& file : result.files) fmt::print("wrote {}\n", printable(file.string()));
}

}  // namespace weft::cli
