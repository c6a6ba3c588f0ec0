// weft man, which the build runs: a manual page for each command, from its options.
#include <absl/strings/str_replace.h>

#include "emulator/cli/commands.hpp"
#include "emulator/files/output_file.hpp"

namespace weft::cli {
namespace {

std::string roff(const std::string& text) {
  return absl::StrReplaceAll(text,
                             {{"\\", "\\e"}, {"-", "\\-"}, {"\n.", "\n\\&."}, {"`", "\\(ga"}});
}

void add_options(const CLI::App& command, std::string& text) {
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group().empty()) continue;
    const std::string value = option->get_expected_max() > 0 ? option->get_type_name() : "";
    text += fmt::format(".TP\n\\fB{}\\fR {}\n{}\n",
                        roff(option->get_name(true, option->nonpositional())), roff(value),
                        roff(option->get_description()));
  }
  for (const CLI::App* inner : command.get_subcommands({})) {
    if (inner->get_name().empty()) {
      add_options(*inner, text);
    } else if (!inner->get_group().empty()) {
      text += fmt::format(".TP\n\\fBweft\\-{}\\fR(1)\n{}\n", inner->get_name(),
                          roff(inner->get_description()));
    }
  }
}

void write_page(const CLI::App& command, const std::filesystem::path& folder) {
  const bool is_main = command.get_parent() == nullptr;
  const std::string name = is_main ? "weft" : "weft-" + command.get_name();
  std::string text = fmt::format(
      ".TH {0} 1 \"\" \"weft " WEFT_VERSION
      "\"\n.SH NAME\n{0} \\- {1}\n.SH SYNOPSIS\n\\fBweft\\fR {2} [OPTIONS]",
      roff(name), roff(command.get_description()), is_main ? "COMMAND" : command.get_name());
  for (const CLI::Option* option : command.get_options())
    text += option->get_positional() ? " " + option->get_name(true) : "";
  text += "\n.SH OPTIONS\n";
  add_options(command, text);
  text += absl::StrReplaceAll(
      ".SH NOTES\n" + roff(command.get_footer()),
      {{".SH NOTES\nExample:", ".SH EXAMPLE\n.nf"}, {"\n\nExample:", "\n.SH EXAMPLE\n.nf"}});
  write_file(folder / (name + ".1"),
             text + "\n.fi\n.SH SEE ALSO\nThe manual, in share/doc/weft.\n");
}

}  // namespace

Command man_command(CLI::App& app) {
  CLI::App* command = app.add_subcommand("man")->group("");
  const CLI::Option* folder = command->add_option("DIR")->required();
  return {command, [&app, folder](Context& /*context*/) {
            write_page(app, folder->as<std::string>());
            for (const CLI::App* other : std::as_const(app).get_subcommands({})) {
              if (!other->get_group().empty()) write_page(*other, folder->as<std::string>());
            }
            return 0;
          }};
}

}  // namespace weft::cli
