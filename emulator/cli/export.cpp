// weft export
#include <fmt/ranges.h>

#include "emulator/cli/options.hpp"
#include "emulator/files/output_file.hpp"
#include "emulator/files/output_target.hpp"
#include "emulator/text/text.hpp"
#include "emulator/write/export/formats.hpp"

namespace weft::cli {
namespace {

struct ExportArguments {
  std::string trace, format, output;
  Selection selection;
};

const ExportFormat& format_of(const ExportArguments& arguments) {
  return *std::ranges::find(export_formats, arguments.format, &ExportFormat::name);
}

CLI::App* add_export(CLI::App& app, ExportArguments& arguments) {
  CLI::App* command = app.add_subcommand("export", "Write a trace in another tool's format");
  add_trace(command, arguments.trace);
  std::vector<std::string> formats;
  for (const ExportFormat& format : export_formats) formats.emplace_back(format.name);
  // Other commands call the window's end --to, so here a time is taken for that.
  const auto take_format_or_end = [&arguments, formats](const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      const bool is_format = std::ranges::count(formats, word) > 0;
      const auto end = parse_duration(word);
      if (is_format ? !arguments.format.empty() : !end)
        throw CLI::ValidationError(
            "--to", fmt::format("{} is not {}", printable(word),
                                is_format ? "the only format"
                                          : fmt::format("one of {}", fmt::join(formats, ", "))));
      if (is_format) arguments.format = word;
      if (end) arguments.selection.to = std::llround(*end);
    }
    if (arguments.format.empty()) throw CLI::RequiredError("--to FORMAT");
  };
  command
      ->add_option_function<std::vector<std::string>>(
          "--to", take_format_or_end, "The format. Given again, with a time: where the window ends")
      ->required()
      ->allow_extra_args(false)
      ->type_name(fmt::format("FORMAT:{{{}}}", fmt::join(formats, ",")));
  command
      ->add_option("-o,--output", arguments.output,
                   "Where to write: a new path, or for a file also a FIFO or a device")
      ->required()
      ->type_name("PATH");
  add_time(command, "--from", arguments.selection.from,
           "For csv and sqlite: where the time window begins, from the trace's first event");
  add_ranks(command, arguments.selection);
  command->final_callback([&arguments] {
    check_window(arguments.selection);
    if (!arguments.selection.is_all() && format_of(arguments).write_tables == nullptr)
      throw CLI::ValidationError("--to", "only csv and sqlite take a window or --ranks");
  });
  command->footer(
      "Example:\n  weft export weft-trace --to otf2 -o otf2\n  weft export weft-trace --to sqlite "
      "-o run.db --from 2s --to 3s");
  return command;
}

bool is_vacant(const fs::path& path, const ExportFormat& format) {
  if (OutputTarget::of(path).is_stream) return !format.is_folder;
  return !fs::exists(path) || (format.is_folder == fs::is_directory(path) && fs::is_empty(path));
}

int export_trace(const ExportArguments& arguments, Context& context) {
  Anomalies& anomalies = context.anomalies;
  const ExportFormat& format = format_of(arguments);
  const fs::path path = fs::path(arguments.output).has_filename()
                            ? fs::path(arguments.output)
                            : fs::path(arguments.output).parent_path();
  if (!is_vacant(path, format)) throw Refusal("{} exists already", path.string());
  const Selection& selection = arguments.selection;
  const mpi::Run run =
      open_argument(arguments.trace, {.from = selection.from, .to = selection.to}, context);
  const auto write = [&](const fs::path& target) {
    if (format.write != nullptr) return format.write(run, target, anomalies);
    format.write_tables(run, selection, target, anomalies);
  };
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
