// weft pack
#include "emulator/read/weft/pack.hpp"
#include "emulator/cli/options.hpp"
#include "emulator/files/output_target.hpp"
#include "emulator/text/text.hpp"
#include "emulator/write/weft/packed_trace.hpp"

namespace weft::cli {
namespace {

struct PackArguments {
  std::string trace, output;
};

CLI::App* add_pack(CLI::App& app, PackArguments& arguments) {
  CLI::App* command = app.add_subcommand(
      "pack", "Put a run into one file, which every command reads without the program's binaries");
  add_trace(command, arguments.trace);
  command->add_option("-o,--output", arguments.output, "The file; it replaces only a packed trace")
      ->required()
      ->type_name("FILE");
  command->footer("Example:\n  weft pack weft-trace -o run.weft");
  return command;
}

int pack(const PackArguments& arguments, Context& context) {
  const fs::path path = arguments.output;
  if (!OutputTarget::of(path).is_stream && fs::exists(path) && !Pack::is_one(path) &&
      (fs::is_directory(path) || !fs::is_empty(path)))
    throw Refusal("{} exists already, and is no packed trace", path.string());
  write_packed_trace(open_argument(arguments.trace, {}, context), path, context.anomalies);
  if (!is_standard_output(path)) fmt::print("wrote {}\n", printable(arguments.output));
  return 0;
}

}  // namespace

Command pack_command(CLI::App& app) { return make_command(app, add_pack, pack); }

}  // namespace weft::cli
