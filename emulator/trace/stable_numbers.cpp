#include "emulator/trace/stable_numbers.hpp"

#include "tracer/format/checksum.hpp"

namespace weft {

int64_t StableNumbers::home_of(std::string_view name) const {
  return format::checksum(bytes_of(name)) % range_ + 1;
}

int64_t StableNumbers::add(std::string_view name) {
  const auto [found, is_new] = numbers_.try_emplace(absl::string_view(name.data(), name.size()));
  if (!is_new) return found->second;
  if (std::ssize(numbers_) > range_) return found->second = std::ssize(numbers_);
  int64_t number = home_of(name);
  while (!taken_.insert(number).second) number = number % range_ + 1;
  return found->second = number;
}

int64_t StableNumbers::operator[](std::string_view name) const {
  const auto found = numbers_.find(absl::string_view(name.data(), name.size()));
  return found != numbers_.end() ? found->second : home_of(name);
}

std::map<int64_t, std::string> StableNumbers::by_number() const {
  std::map<int64_t, std::string> names;
  for (const auto& [name, number] : numbers_) names[number] = name;
  return names;
}

}  // namespace weft
