#include "emulator/write/paraver/paraver_files.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "emulator/text/text.hpp"
#include "emulator/trace/identity.hpp"

namespace weft {
namespace {

// Paraver passes over a blank line and a comment, and takes one with these words for the head of a
// section.
std::string row_label(const std::string& name) {
  if (name.find_first_not_of(' ') == std::string::npos) return "(no name)";
  const std::string label = absl::StrReplaceAll(printable(name), {{"LEVEL ", "LEVEL\\x20"}});
  return label.starts_with('#') ? "\\x23" + label.substr(1) : label;
}

}  // namespace

std::string pcf_options() {
  return "DEFAULT_OPTIONS\n\n"
         "LEVEL               THREAD\n"
         "UNITS               NANOSEC\n"
         "LOOK_BACK           100\n"
         "SPEED               1\n"
         "FLAG_ICONS          ENABLED\n"
         "NUM_OF_STATE_COLORS 1000\n"
         "YMAX_SCALE          37\n\n\n"
         "DEFAULT_SEMANTIC\n\n"
         "THREAD_FUNC         State As Is\n\n\n";
}

std::string pcf_colour(int64_t value, uint32_t rgb) {
  return fmt::format("{:<4} {{{},{},{}}}\n", value, rgb >> 16, rgb >> 8 & 0xff, rgb & 0xff);
}

std::string pcf_type_title(int64_t type, std::string_view title) {
  return fmt::format("EVENT_TYPE\n0 {:<10} {}\n", type, printable(title));
}

std::string pcf_value(int64_t value, std::string_view label) {
  return fmt::format("{:<4} {}\n", value, printable(label));
}

std::string pcf_event_type(int64_t type, std::string_view title,
                           const std::map<int64_t, std::string>& labels) {
  std::string text = pcf_type_title(type, title);
  if (!labels.empty()) text += "VALUES\n";
  for (const auto& [value, label] : labels) text += pcf_value(value, label);
  return text + "\n\n";
}

std::vector<std::string> programs_by_rank(const Trace& trace) {
  const std::vector<Program> programs = programs_of(trace);
  if (programs.size() < 2) return {};
  std::vector<std::string> names(trace.rank_count);
  for (const Program& program : programs) {
    for (const int rank : program.ranks) names[rank] = program.name;
  }
  return names;
}

std::string rank_note(Rank rank, const Selection& selection,
                      std::span<const std::string> programs) {
  if (rank < 0 || (programs.empty() && selection.ranks.empty())) return "";
  if (programs.empty() || programs[rank].empty()) return fmt::format(" (rank {})", rank);
  return fmt::format(" (rank {}, {})", rank, programs[rank]);
}

std::string row_section(std::string_view level, const std::vector<std::string>& names) {
  std::string text = fmt::format("LEVEL {} SIZE {}\n", level, names.size());
  for (const std::string& name : names) text += row_label(name) + "\n";
  return text + "\n";
}

}  // namespace weft
