#include "emulator/read/problems.hpp"

#include <algorithm>

namespace weft {

void Anomalies::add(std::string_view name, const std::string& message) {
  if (strict_) throw Refusal("{} [{}]", message, name);
  remark(name, message);
}

void Anomalies::remark(std::string_view name, const std::string& message) {
  constexpr size_t most_examples = 4;
  auto kind = std::ranges::find(kinds_, name, &Kind::name);
  if (kind == kinds_.end()) kind = kinds_.insert(kind, Kind{std::string(name)});
  ++kind->count;
  if (kind->examples.size() < most_examples) kind->examples.push_back(message);
}

uint64_t Anomalies::count(std::string_view name) const {
  const auto kind = std::ranges::find(kinds_, name, &Kind::name);
  return kind == kinds_.end() ? 0 : kind->count;
}

std::vector<std::string> Anomalies::messages() const {
  std::vector<std::string> lines;
  for (const Kind& kind : kinds_) {
    for (const std::string& example : kind.examples) {
      lines.push_back(fmt::format("{} [{}]", example, kind.name));
    }
    if (kind.count > kind.examples.size()) {
      lines.push_back(
          fmt::format("and {} more [{}]", kind.count - kind.examples.size(), kind.name));
    }
  }
  return lines;
}

}  // namespace weft
