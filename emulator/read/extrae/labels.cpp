#include "emulator/read/extrae/labels.hpp"

#include <absl/strings/ascii.h>

#include <sstream>

namespace weft {
namespace {

std::vector<std::string> lines_of(const fs::path& path) {
  if (!fs::exists(path)) return {};
  std::vector<std::string> lines = read_lines(path);
  for (std::string& line : lines) absl::StripAsciiWhitespace(&line);
  std::erase_if(lines, [](const std::string& line) { return line.empty() || line[0] == '#'; });
  return lines;
}

}  // namespace

ParaverLabels read_pcf(const fs::path& path) {
  ParaverLabels labels;
  std::vector<int64_t> types;  // That share the values to come.
  std::string section;
  for (const std::string& line : lines_of(path)) {
    std::istringstream words(line);
    int64_t number = 0;
    if (!(words >> number)) {
      if (line != "VALUES") types.clear();
      section = line;
    } else if (section == "EVENT_TYPE" && words >> number) {
      types.push_back(number);
      std::getline(words >> std::ws, labels.titles[number]);
    } else if (std::string label; section == "VALUES" && std::getline(words >> std::ws, label)) {
      for (const int64_t type : types) labels.values[type][number] = label;
    }
  }
  return labels;
}

std::vector<std::string> read_node_names(const fs::path& path) {
  std::vector<std::string> names;
  bool is_in_nodes = false;
  for (const std::string& line : lines_of(path)) {
    if (line.starts_with("LEVEL ")) {
      is_in_nodes = line.starts_with("LEVEL NODE");
    } else if (is_in_nodes) {
      names.push_back(line);
    }
  }
  return names;
}

}  // namespace weft
