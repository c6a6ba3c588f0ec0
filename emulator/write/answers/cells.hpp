// The cells that several of a report's tables have.
#pragma once

#include <fmt/format.h>

#include "emulator/text/text.hpp"

namespace weft {

inline std::string time_cell(int64_t time) { return time == 0 ? "-" : duration_text(time); }
inline std::string size_cell(int64_t bytes) { return bytes == 0 ? "-" : size_text(bytes); }
inline std::string at_rank(int64_t time, int32_t rank) {
  return fmt::format("{} [{}]", duration_text(time), rank);
}

}  // namespace weft
