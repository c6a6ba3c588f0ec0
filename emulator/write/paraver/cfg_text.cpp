#include "emulator/write/paraver/cfg_text.hpp"

#include <fmt/ranges.h>

#include "emulator/text/text.hpp"

namespace weft {
namespace {

using Reads = CfgWindow::Reads;

std::string cfg_head(size_t windows) {
  return fmt::format("#ParaverCFG\nConfigFile.Version: 3.4\nConfigFile.NumWindows: {}\n", windows);
}

std::string semantics_of(const CfgWindow& window) {
  const bool of_states = window.event_types.empty();
  std::string text = fmt::format(
      R"(window_selected_functions {{ 14, {{ {{cpu, Active Thd}}, {{appl, Adding}}, {{task, Adding}}, {{thread, {}}}, {{node, Adding}}, {{system, Adding}}, {{workload, Adding}}, {{from_obj, All}}, {{to_obj, All}}, {{tag_msg, All}}, {{size_msg, All}}, {{bw_msg, All}}, {{evt_type, {}}}, {{evt_value, All}} }} }}
window_compose_functions {{ 9, {{ {{compose_cpu, As Is}}, {{compose_appl, As Is}}, {{compose_task, As Is}}, {{compose_thread, {}}}, {{compose_node, As Is}}, {{compose_system, As Is}}, {{compose_workload, As Is}}, {{topcompose1, {}}}, {{topcompose2, As Is}} }} }}
)",
      of_states                     ? "State As Is"
      : window.reads == Reads::next ? "Next Evt Val"
                                    : "Last Evt Val",
      of_states ? "All" : "=",
      window.reads == Reads::stacked ? "Stacked Val"
      : window.reads == Reads::sign  ? "Sign"
      : window.scale != 1            ? "Prod"
                                     : "As Is",
      window.offset != 0 ? "Add" : "As Is");
  constexpr auto parameter = "window_semantic_module {} {{ 1, {{ 1 {:.12f} }} }}\n";
  if (window.scale != 1) text += fmt::format(parameter, "compose_thread Prod", window.scale);
  if (window.offset != 0) text += fmt::format(parameter, "topcompose1 Add", window.offset);
  if (of_states) return text;
  return text + fmt::format("window_filter_module evt_type {} {}\n", window.event_types.size(),
                            fmt::join(window.event_types, " "));
}

// Windows are numbered from 1.
std::string window_text(const CfgWindow& window, size_t id, int height, bool is_open) {
  constexpr int title_bar = 40;
  const bool is_quantity = window.highest_value == 0;
  return fmt::format(
             R"(
################################################################################
< NEW DISPLAYING WINDOW {title} >
################################################################################
window_name {title}
window_type single
window_id {id}
window_position_x 100
window_position_y {y}
window_width 900
window_height {height}
window_comm_lines_enabled {messages}
window_flags_enabled false
window_noncolor_mode true
{colours}window_logical_filtered true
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
)",
             fmt::arg("title", printable(window.title)), fmt::arg("id", id),
             fmt::arg("y", 60 + (id - 1) * (height + title_bar)), fmt::arg("height", height),
             fmt::arg("messages", window.shows_messages),
             fmt::arg("colours",
                      is_quantity ? "window_color_mode window_in_null_gradient_mode\n" : ""),
             fmt::arg("highest", std::max<int64_t>(window.highest_value, 1)),
             fmt::arg("compute", is_quantity), fmt::arg("open", is_open)) +
         semantics_of(window);
}

}  // namespace

std::string timelines_cfg(std::span<const CfgWindow> windows) {
  std::string text = cfg_head(windows.size());
  for (size_t id = 1; const CfgWindow& window : windows) {
    text += window_text(window, id++, windows.size() > 1 ? 140 : 250, true);
    if (windows.size() > 1) text += "window_synchronize 1\n";
  }
  return text;
}

std::string table_cfg(const CfgTable& table) {
  const size_t windows = table.weight ? 2 : 1;
  const bool of_time = table.sums == CfgTable::Sums::time;
  std::string text = cfg_head(windows) + window_text(table.values, 1, 250, false);
  if (table.weight) text += window_text(*table.weight, 2, 250, false);
  return text + fmt::format(R"(
< NEW ANALYZER2D >
Analyzer2D.Name: {}
Analyzer2D.X: 100
Analyzer2D.Y: 400
Analyzer2D.Width: 900
Analyzer2D.Height: 300
Analyzer2D.ControlWindow: 1
Analyzer2D.DataWindow: {}
Analyzer2D.Accumulator: Semantic
Analyzer2D.Statistic: {}
Analyzer2D.CalculateAll: True
Analyzer2D.HideCols: True
Analyzer2D.HorizVert: Horizontal
Analyzer2D.Color: True
Analyzer2D.Zoom: Disabled
Analyzer2D.AnalysisLimits: Alltrace
Analyzer2D.ComputeYScale: False
Analyzer2D.Minimum: {}
Analyzer2D.Maximum: {}
Analyzer2D.Delta: 1
)",
                            printable(table.title), windows,
                            table.weight ? (of_time ? "Integral" : "Sum bursts")
                                         : (of_time ? "Time" : "# Bursts"),
                            table.values.event_types.empty() ? 0 : 1, table.values.highest_value);
}

}  // namespace weft
