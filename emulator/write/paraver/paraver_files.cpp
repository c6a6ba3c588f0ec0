#include "emulator/write/paraver/paraver_files.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "emulator/text/text.hpp"

namespace weft {
namespace {

// Paraver passes over a blank line, and takes one with these words for the head of a section.
std::string row_label(const std::string& name) {
  if (name.find_first_not_of(' ') == std::string::npos) return "(no name)";
  return absl::StrReplaceAll(printable(name), {{"LEVEL ", "LEVEL\\x20"}});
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

std::string row_section(std::string_view level, const std::vector<std::string>& names) {
  std::string text = fmt::format("LEVEL {} SIZE {}\n", level, names.size());
  for (const std::string& name : names) text += row_label(name) + "\n";
  return text + "\n";
}

std::string cfg_text(const Cfg& cfg) {
  const bool is_table = !cfg.statistic.empty(), of_states = cfg.event_types.empty();
  std::string text = fmt::format(
      R"(#ParaverCFG
ConfigFile.Version: 3.4
ConfigFile.NumWindows: 1

################################################################################
< NEW DISPLAYING WINDOW {title} >
################################################################################
window_name {title}
window_type single
window_id 1
window_position_x 100
window_position_y 100
window_width 900
window_height 250
window_comm_lines_enabled {messages}
window_flags_enabled false
window_noncolor_mode true
window_logical_filtered true
window_physical_filtered false
window_comm_fromto true
window_comm_tagsize true
window_comm_typeval true
window_units Microseconds
window_maximum_y {highest}
window_minimum_y 0
window_compute_y_max {compute}
window_level thread
window_scale_relative 1.000000000000
window_end_time_relative 1.000000000000
window_object appl {{ 1, {{ All }} }}
window_begin_time_relative 0.000000000000
window_open {open}
window_drawmode draw_randnotzero
window_drawmode_rows draw_randnotzero
window_pixel_size 1
window_labels_to_draw 1
window_selected_functions {{ 14, {{ {{cpu, Active Thd}}, {{appl, Adding}}, {{task, Adding}}, {{thread, {function}}}, {{node, Adding}}, {{system, Adding}}, {{workload, Adding}}, {{from_obj, All}}, {{to_obj, All}}, {{tag_msg, All}}, {{size_msg, All}}, {{bw_msg, All}}, {{evt_type, {filter}}}, {{evt_value, All}} }} }}
)",
      fmt::arg("title", printable(cfg.title)), fmt::arg("messages", cfg.shows_messages),
      fmt::arg("highest", std::max<int64_t>(cfg.highest_value, 1)),
      fmt::arg("compute", cfg.highest_value == 0), fmt::arg("open", !is_table),
      fmt::arg("function", of_states        ? "State As Is"
                           : cfg.looks_back ? "Next Evt Val"
                                            : "Last Evt Val"),
      fmt::arg("filter", of_states ? "All" : "="));
  if (!of_states) {
    text += fmt::format("window_filter_module evt_type {} {}\n", cfg.event_types.size(),
                        fmt::join(cfg.event_types, " "));
  }
  if (!is_table) return text;
  return text + fmt::format(R"(
< NEW ANALYZER2D >
Analyzer2D.Name: {}
Analyzer2D.X: 100
Analyzer2D.Y: 400
Analyzer2D.Width: 900
Analyzer2D.Height: 300
Analyzer2D.ControlWindow: 1
Analyzer2D.DataWindow: 1
Analyzer2D.Accumulator: Semantic
Analyzer2D.Statistic: {}
Analyzer2D.CalculateAll: True
Analyzer2D.HideCols: True
Analyzer2D.HorizVert: Horizontal
Analyzer2D.Color: True
Analyzer2D.Zoom: Disabled
Analyzer2D.AnalysisLimits: Alltrace
Analyzer2D.ComputeYScale: False
Analyzer2D.Minimum: 1
Analyzer2D.Maximum: {}
Analyzer2D.Delta: 1
)",
                            printable(cfg.title), cfg.statistic, cfg.highest_value);
}

}  // namespace weft
