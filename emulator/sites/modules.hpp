// A stretch of code that a process had loaded.
#pragma once

#include <string>
#include <vector>

#include "tracer/events/payloads.hpp"

namespace weft {

struct Module {
  uint64_t bias, begin, end;
  std::string build_id, path;

  static Module of(Bytes payload) {
    const auto range = load<event::Module>(payload);
    const std::string_view text = event::text_after<event::Module>(payload);
    const size_t space = std::min(text.find(' '), text.size());
    return {range.bias, range.begin, range.end, std::string(text.substr(0, space)),
            std::string(text.substr(std::min(space + 1, text.size())))};
  }

  bool operator==(const Module&) const = default;
};

using Modules = std::vector<std::vector<Module>>;  // By process.

}  // namespace weft
