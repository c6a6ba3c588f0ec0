// Numbers names in the order of their first use, alike for any number of workers.
//
// A worker gives its own numbers at once. After each round all agree on common ones, taking the new
// names worker by worker: that is the order in which one worker alone would have met them.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "emulator/workers/workers.hpp"

namespace weft {

template <class Name>
class Numbering {
 public:
  Numbering() = default;
  explicit Numbering(const Name& zero) {
    add(zero);
    common_.add(zero);
    common_of_ = {0};
  }

  uint32_t add(const auto& name) { return own_.add(name); }
  size_t own_count() const { return own_.names.size(); }
  const Name& own(uint32_t number) const { return own_.names[number]; }

  // An exchange; see numbering_exchange.hpp. A worker that is alone can do without.
  void agree(Workers& workers);
  uint32_t common(uint32_t own) const { return is_shared_ ? common_of_[own] : own; }
  // By common number.
  const std::vector<Name>& all() const { return is_shared_ ? common_.names : own_.names; }

 private:
  struct Table {
    absl::flat_hash_map<Name, uint32_t> numbers;
    std::vector<Name> names;

    uint32_t add(const auto& name) {
      const auto [found, is_new] = numbers.try_emplace(name, names.size());
      if (is_new) names.push_back(found->first);
      return found->second;
    }
  };

  Table own_, common_;
  std::vector<uint32_t> common_of_;
  bool is_shared_ = false;
};

}  // namespace weft
