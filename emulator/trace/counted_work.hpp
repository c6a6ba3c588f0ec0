// Finds the instructions and the cycles among counters, by perf's names or by PAPI's.
#pragma once

#include <cstdint>
#include <string_view>

namespace weft {

struct CountedWork {
  int64_t instructions = 0, cycles = 0;

  // Returns whether it is one of the two.
  bool take(std::string_view name, int64_t count) {
    const bool is_instructions = name == "instructions" || name == "PAPI_TOT_INS";
    if (!is_instructions && name != "cycles" && name != "PAPI_TOT_CYC") return false;
    (is_instructions ? instructions : cycles) = count;
    return true;
  }
  bool is_counted() const { return instructions > 0 && cycles > 0; }
};

}  // namespace weft
