// weft export
#include "emulator/cli/commands.hpp"
#include "emulator/read/text.hpp"
#include "emulator/write/exports.hpp"
#include "emulator/write/output_file.hpp"

namespace weft::cli {

void export_trace(const ExportArguments& arguments, Anomalies& anomalies) {
  const ExportFormat& format =
      *std::ranges::find(export_formats, arguments.format, &ExportFormat::name);
  const fs::path path = fs::path(arguments.output).has_filename()
                            ? fs::path(arguments.output)
                            : fs::path(arguments.output).parent_path();
  if (fs::exists(path) && !(format.is_folder == fs::is_directory(path) && fs::is_empty(path)))
    throw Refusal("{} exists already", path.string());
  const mpi::Run run = mpi::open_run(arguments.trace, {}, anomalies);
  const auto write = [&](const fs::path& target) { format.write(run, target, anomalies); };
  format.is_folder ? write_folder(path, write) : write(path);
  fmt::print("wrote {}\n", printable(arguments.output));
}

}  // namespace weft::cli
