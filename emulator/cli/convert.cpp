// weft convert
#include "emulator/cli/commands.hpp"
#include "emulator/cli/progress.hpp"
#include "emulator/read/clock_offsets.hpp"
#include "emulator/read/text.hpp"
#include "emulator/write/conversion.hpp"

namespace weft::cli {

void convert(const ConvertArguments& arguments, Anomalies& anomalies) {
  Trace trace = open_trace(arguments.trace, anomalies);
  set_clocks(trace, arguments.clock_offsets, anomalies);
  for (size_t model = 0; arguments.all_models && model < Catalog::get().models().size(); ++model) {
    trace.models.insert(static_cast<ModelId>(model));
  }

  Progress progress("converting");
  const ConversionResult result =
      convert(trace,
              {arguments.output.empty() ? arguments.trace : arguments.output,
               {arguments.views.begin(), arguments.views.end()},
               arguments.workers,
               std::ref(progress)},
              anomalies);
  progress.clear();
  fmt::print("{}: {}, {}, {} in {}\n", printable(trace.folder.string()),
             counted(trace.processes.size(), "process"), counted(trace.threads.size(), "thread"),
             counted(result.events, "event"), duration_text(result.duration));
  for (const fs::path& file : result.files) fmt::print("wrote {}\n", printable(file.string()));
}

}  // namespace weft::cli
