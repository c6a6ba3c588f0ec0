// The text of Paraver's configurations: timelines, and tables of them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace weft {

struct CfgWindow {
  enum class Reads : uint8_t {
    last,     // The value of the last event.
    stacked,  // The innermost value that no 0 has ended.
    next,     // That of the next event, which is about the time before it.
    sign,     // 1 if the last is not 0.
  };
  std::string title;
  std::vector<int64_t> event_types;  // None for the states.
  int64_t highest_value = 0;         // 0 for a quantity, whose values have no labels.
  Reads reads = Reads::last;
  bool shows_messages = false;
  double scale = 1, offset = 0;
};

// One above the other. They zoom together.
std::string timelines_cfg(std::span<const CfgWindow> windows);
inline std::string timeline_cfg(const CfgWindow& window) { return timelines_cfg({&window, 1}); }

// For each value of a window: how often or how long it shows, times the weight that holds then.
struct CfgTable {
  enum class Sums : uint8_t { bursts, time };
  std::string title;
  CfgWindow values;
  Sums sums;
  std::optional<CfgWindow> weight;
};
std::string table_cfg(const CfgTable& table);

}  // namespace weft
