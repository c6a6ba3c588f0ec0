#include "emulator/text/quantities.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <cmath>

#include "tracer/format/quantity.hpp"

namespace weft {
std::optional<double> parse_duration(std::string_view text) {
  return parse_quantity(text, {{"ns", 1},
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
  return parse_bytes(text);
}

std::optional<double> parse_bandwidth(std::string_view text) {
  if (text == "inf") return INFINITY;
  if (!text.ends_with("/s")) return std::nullopt;
  text.remove_suffix(2);
  if (text.ends_with('B')) return parse_size(text);
  return parse_quantity(text,
                        {{"Mb", 1e6 / 8}, {"Mbit", 1e6 / 8}, {"Gb", 1e9 / 8}, {"Gbit", 1e9 / 8}});
}

std::optional<double> parse_number(std::string_view text) {
  return parse_quantity(text, {{"", 1}});
}

// A bare 5 is far more likely a slip than 500%.
std::optional<double> parse_fraction(std::string_view text) {
  const auto fraction = parse_quantity(text, {{"%", 0.01}, {"", 1}});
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
