// Reads quantities as people type them. Each gives nothing for text that is not one.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace weft {

// "2.5us", in nanoseconds.
std::optional<double> parse_duration(std::string_view text);
// "64KiB", in bytes.
std::optional<double> parse_size(std::string_view text);
// "10GB/s", "100Gb/s" or "inf", in bytes a second.
std::optional<double> parse_bandwidth(std::string_view text);
// "2" or "0.5".
std::optional<double> parse_number(std::string_view text);
// "5%" or "0.05".
std::optional<double> parse_fraction(std::string_view text);
// "0-3,8", as the first and last of each range.
std::optional<std::vector<std::pair<int32_t, int32_t>>> parse_ranks(std::string_view text);

}  // namespace weft
