#include "emulator/clocks/offsets.hpp"

#include <cmath>
#include <sstream>
#include <utility>

namespace weft {
namespace {

std::string host_of(const std::string& name) { return name.substr(0, name.find('.')); }

std::map<std::string, int64_t> read_offsets(const fs::path& table) {
  std::map<std::string, int64_t> offsets;
  std::istringstream lines(read_text_file(table));
  bool is_first = true;
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    std::istringstream words(line);
    int64_t rank = 0;
    std::string host;
    long double median = 0, mean = 0, deviation = 0;
    const bool has_rank = !(words >> rank).fail();
    if (std::exchange(is_first, false) && !has_rank) continue;  // The header.
    if (!(words >> host >> median >> mean >> deviation) || std::abs(median) > 4e18L) {
      throw Refusal(
          "{}, line {}: expected a rank, a host, and the median, mean and deviation of its offset "
          "in ns",
          table.string(), number);
    }
    if (!offsets.emplace(host_of(host), static_cast<int64_t>(median)).second) {
      throw Refusal("{}, line {}: host {} is listed twice", table.string(), number, host);
    }
  }
  if (offsets.empty()) throw Refusal("{} lists no host", table.string());
  return offsets;
}

}  // namespace

bool set_clocks(Trace& trace, fs::path table, Anomalies& anomalies) {
  if (table.empty()) {
    table = trace.folder / "clock-offsets.txt";
    if (!fs::exists(table)) return false;
  }
  const std::map<std::string, int64_t> offsets = read_offsets(table);
  std::set<std::string> hosts;
  for (Loom& loom : trace.looms) {
    const auto offset = offsets.find(host_of(loom.name));
    loom.clock = {offset == offsets.end() ? 0 : offset->second};
    if (hosts.insert(host_of(loom.name)).second && offset == offsets.end()) {
      anomalies.add(Anomaly::host_without_offset, fmt::format("{} has no offset for host {}",
                                                              table.string(), host_of(loom.name)));
    }
  }
  for (const auto& [host, offset] : offsets) {
    if (hosts.contains(host)) continue;
    anomalies.add(Anomaly::offset_of_no_host,
                  fmt::format("{}: host {} is not in the trace", table.string(), host));
  }
  return true;
}

}  // namespace weft
