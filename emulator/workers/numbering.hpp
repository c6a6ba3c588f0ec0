// Numbers names in the order of their first use, alike for any number of workers.
//
// A worker gives its own numbers at once. After each round all agree on common ones, taking the new
// names worker by worker: that is the order in which one worker alone would have met them.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "emulator/workers/workers.hpp"

namespace weft {

template <class Name, class Id = uint32_t>
class Numbering {
 public:
  Numbering() = default;
  explicit Numbering(const Name& zero) {
    add(zero);
    common_.add(zero);
    shared_from_ = 1;
  }

  Id add(const auto& name) { return Id{own_.add(name)}; }
  const Name& own(Id number) const { return own_.names[number]; }

  // See numbering_exchange.hpp. A worker that is alone can do without.
  void agree(Workers& workers);
  // For a number that this worker or another has given.
  Id common(uint32_t worker, Id own) const {
    return common_of_.empty() || own < shared_from_ ? own : common_of_[worker][own - shared_from_];
  }
  // By common number.
  const std::vector<Name>& all() const { return common_of_.empty() ? own_.names : common_.names; }

 private:
  struct Names {
    absl::flat_hash_map<Name, uint32_t> numbers;
    std::vector<Name> names;

    uint32_t add(const auto& name) {
      const auto [found, is_new] = numbers.try_emplace(name, names.size());
      if (is_new) names.push_back(found->first);
      return found->second;
    }
  };

  Names own_, common_;
  std::vector<std::vector<Id>> common_of_;  // By worker, if there are several.
  uint32_t shared_from_ = 0;
};

}  // namespace weft
