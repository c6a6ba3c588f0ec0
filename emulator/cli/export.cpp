// weft export
#include "emulator/cli/options.hpp"
#include "emulator/files/output_file.hpp"
#include "emulator/files/output_target.hpp"
#include "emulator/text/text.hpp"
#include "emulator/write/export/formats.hpp"

namespace weft::cli {
namespace {

struct ExportArguments {
  std::string trace, format, output;
};

CLI::App* add_export(CLI::App& app, ExportArguments& arguments) {
  CLI::App* command = app.add_subcommand("export", "Write a trace in another tool's format");
  add_trace(command, arguments.trace);
  std::vector<std::string> formats;
  for (const ExportFormat& format : export_formats) formats.emplace_back(format.name);
  command->add_option("--to", arguments.format, "The format")
      ->required()
      ->check(CLI::IsMember(formats))
      ->type_name("FORMAT");
  command
      ->add_option("-o,--output", arguments.output,
                   "Where to write: a new path, or for a file also a FIFO or a device")
      ->required()
      ->type_name("PATH");
  command->footer("Example:\n  weft export weft-trace --to ovni -o ovni");
  return command;
}

bool is_vacant(const fs::path& path, const ExportFormat& format) {
  if (OutputTarget::of(path).is_stream) return !format.is_folder;
  return !fs::exists(path) || (format.is_folder == fs::is_directory(path) && fs::is_empty(path));
}

int export_trace(const ExportArguments& arguments, Context& context) {
  Anomalies& anomalies = context.anomalies;
  const ExportFormat& format =
      *std::ranges::find(export_formats, arguments.format, &ExportFormat::name);
  const fs::path path = fs::path(arguments.output).has_filename()
                            ? fs::path(arguments.output)
                            : fs::path(arguments.output).parent_path();
  if (!is_vacant(path, format)) throw Refusal("{} exists already", path.string());
  const mpi::Run run = open_argument(arguments.trace, {}, context);
  const auto write = [&](const fs::path& target) { format.write(run, target, anomalies); };
  if (format.is_folder) {
    write_folder(path, write);
  } else {
    write(path);
  }
  // There the line would become part of the export.
  if (!is_standard_output(path)) fmt::print("wrote {}\n", printable(arguments.output));
  return 0;
}

}  // namespace

Command export_command(CLI::App& app) { return make_command(app, add_export, export_trace); }

}  // namespace weft::cli
