// The small files beside a .prv: its labels, its row names and its ready views.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace weft {

// A .pcf starts with this, and goes on with colours and event types.
std::string pcf_options();
std::string pcf_colour(int64_t value, uint32_t rgb);
std::string pcf_type_title(int64_t type, std::string_view title);
std::string pcf_value(int64_t value, std::string_view label);
std::string pcf_event_type(int64_t type, std::string_view title,
                           const std::map<int64_t, std::string>& labels = {});

std::string row_section(std::string_view level, const std::vector<std::string>& names);

struct Cfg {
  std::string title;
  std::vector<int64_t> event_types;  // None for a view of the states.
  int64_t highest_value = 0;         // 0 if it is not known.
  bool shows_messages = false;
  // With a Paraver statistic such as "Time" or "# Bursts", the view is a table of it by value.
  std::string statistic;
  bool looks_back = false;  // An event's value is about the time before it.
};

std::string cfg_text(const Cfg& cfg);

}  // namespace weft
