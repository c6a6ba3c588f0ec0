#include "emulator/clocks/offsets.hpp"

#include <cmath>
#include <sstream>
#include <utility>

namespace weft {
namespace {

using Offsets = std::map<std::string, int64_t>;

constexpr const char* own_table = "clock-offsets.txt";

Offsets read_offsets(const fs::path& table, const std::string& text) {
  Offsets offsets;
  bool is_first = true;
  for (int number = 0; const std::string& line : split_lines(text)) {
    ++number;
    if (line.find_first_not_of(" \t") == std::string::npos) continue;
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
    if (!offsets.emplace(host, static_cast<int64_t>(median)).second) {
      throw Refusal("{}, line {}: host {} is listed twice", table.string(), number, host);
    }
  }
  if (offsets.empty()) throw Refusal("{} lists no host", table.string());
  return offsets;
}

// The table may give a host's domain where the trace does not, or the other way round. And ovni
// names a loom by its host's short name and a suffix.
Offsets::const_iterator find_host(const Offsets& offsets, std::string name, Format format) {
  for (bool is_whole = true;; is_whole = false) {
    if (offsets.contains(name)) return offsets.find(name);
    const bool is_address = name.find_first_not_of("0123456789.") == std::string::npos;
    const auto first = offsets.lower_bound(name + '.'), last = offsets.lower_bound(name + '/');
    if ((is_whole || format == Format::ovni) && !is_address && std::distance(first, last) == 1)
      return first;
    if (name.find('.') == std::string::npos) return offsets.end();
    name.erase(name.rfind('.'));
  }
}

}  // namespace

std::optional<std::string> own_clock_offsets(const Trace& trace) {
  if (!fs::exists(trace.folder / own_table)) return trace.packed_offsets;
  return read_text_file(trace.folder / own_table);
}

bool set_clocks(Trace& trace, fs::path table, Anomalies& anomalies) {
  const std::optional<std::string> text =
      table.empty() ? own_clock_offsets(trace) : read_text_file(table);
  if (!text) return false;
  if (table.empty()) table = trace.folder / own_table;
  const Offsets offsets = read_offsets(table, *text);
  std::set<std::string> hosts;
  for (Loom& loom : trace.looms) {
    const auto offset = find_host(offsets, loom.name, trace.format);
    loom.clock = {offset == offsets.end() ? 0 : offset->second};
    if (offset != offsets.end()) {
      hosts.insert(offset->first);
    } else {
      anomalies.add(Anomaly::host_without_offset,
                    fmt::format("{} has no offset for host {}", table.string(), loom.name));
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
