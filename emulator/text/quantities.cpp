#include "emulator/text/quantities.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <charconv>
#include <cmath>
#include <map>

namespace weft {
namespace {

// Zero needs no unit.
std::optional<double> parse(std::string_view text,
                            const std::map<std::string_view, double>& units) {
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  std::string_view name(rest, text.end());
  name.remove_prefix(std::min(name.find_first_not_of(' '), name.size()));
  const auto unit = units.find(name);
  if (error == std::errc{} && number == 0 && name.empty()) return 0;
  if (error != std::errc{} || unit == units.end() || !(number >= 0 && number * unit->second < 1e18))
    return std::nullopt;
  return number * unit->second;
}

}  // namespace

std::optional<double> parse_duration(std::string_view text) {
  return parse(text, {{"ns", 1},
                      {"us", 1e3},
                      {"\u00b5s", 1e3},
                      {"\u03bcs", 1e3},
                      {"ms", 1e6},
                      {"s", 1e9},
                      {"min", 60e9},
                      {"h", 3600e9}});
}

std::optional<double> parse_size(std::string_view text) {
  if (text == "inf") return INFINITY;
  return parse(text, {{"", 1},
                      {"B", 1},
                      {"kB", 1e3},
                      {"KB", 1e3},
                      {"MB", 1e6},
                      {"GB", 1e9},
                      {"TB", 1e12},
                      {"KiB", 0x1p10},
                      {"MiB", 0x1p20},
                      {"GiB", 0x1p30},
                      {"TiB", 0x1p40}});
}

std::optional<double> parse_bandwidth(std::string_view text) {
  if (text == "inf") return INFINITY;
  if (!text.ends_with("/s")) return std::nullopt;
  text.remove_suffix(2);
  if (text.ends_with('B')) return parse_size(text);
  return parse(text, {{"Mb", 1e6 / 8}, {"Mbit", 1e6 / 8}, {"Gb", 1e9 / 8}, {"Gbit", 1e9 / 8}});
}

std::optional<double> parse_number(std::string_view text) { return parse(text, {{"", 1}}); }

// A bare 5 is far more likely a slip than 500%.
std::optional<double> parse_fraction(std::string_view text) {
  const auto fraction = parse(text, {{"%", 0.01}, {"", 1}});
  return text.ends_with('%') || fraction < 1 ? fraction : std::nullopt;
}

std::optional<std::vector<std::pair<int32_t, int32_t>>> parse_ranks(std::string_view text) {
  std::vector<std::pair<int32_t, int32_t>> ranges;
  for (const absl::string_view item :
       absl::StrSplit(absl::string_view(text.data(), text.size()), ',')) {
    const size_t dash = item.find('-');
    auto& [first, last] = ranges.emplace_back();
    if (!absl::SimpleAtoi(item.substr(0, dash), &first) ||
        !absl::SimpleAtoi(item.substr(dash + 1), &last) || first > last)
      return std::nullopt;
  }
  return ranges;
}

}  // namespace weft
