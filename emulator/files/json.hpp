// JSON from a file that cannot be trusted.
#pragma once

#include <nlohmann/json.hpp>

#include "emulator/files/limits.hpp"
#include "emulator/text/refusal.hpp"

namespace weft {

// Copying a value recurses, so its depth is limited. Other faults throw the library's exceptions.
nlohmann::json parse_json(auto&& text, const std::filesystem::path& source) {
  // A callback of the parser would make long arrays quadratic.
  nlohmann::json value = nlohmann::json::parse(text, nullptr, true, true);
  std::vector<const nlohmann::json*> level = {&value};
  for (int depth = 0; !level.empty(); ++depth) {
    if (depth > limit::json_depth)
      throw Refusal("{} has JSON nested deeper than {}", source.string(), limit::json_depth);
    for (const nlohmann::json* outer : std::exchange(level, {})) {
      for (const nlohmann::json& inner : *outer) {
        if (inner.is_structured()) level.push_back(&inner);
      }
    }
  }
  return value;
}

}  // namespace weft
