// Numbers with units, as users type them.
#pragma once

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace weft {

struct Unit {
  std::string_view name;
  double worth;
};

// Zero needs no unit.
inline std::optional<double> parse_quantity(std::string_view text,
                                            std::initializer_list<Unit> units) {
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  std::string_view name(rest, text.end());
  name.remove_prefix(std::min(name.find_first_not_of(' '), name.size()));
  const Unit* unit = std::ranges::find(units, name, &Unit::name);
  if (error == std::errc{} && number == 0 && name.empty()) return 0;
  if (error != std::errc{} || unit == units.end() || !(number >= 0 && number * unit->worth < 1e18))
    return std::nullopt;
  return number * unit->worth;
}

// A lone letter is binary, as in Slurm.
inline std::optional<double> parse_bytes(std::string_view text) {
  return parse_quantity(text, {{"", 1},
                               {"B", 1},
                               {"kB", 1e3},
                               {"KB", 1e3},
                               {"MB", 1e6},
                               {"GB", 1e9},
                               {"TB", 1e12},
                               {"KiB", 0x1p10},
                               {"MiB", 0x1p20},
                               {"GiB", 0x1p30},
                               {"TiB", 0x1p40},
                               {"K", 0x1p10},
                               {"M", 0x1p20},
                               {"G", 0x1p30},
                               {"T", 0x1p40}});
}

}  // namespace weft
