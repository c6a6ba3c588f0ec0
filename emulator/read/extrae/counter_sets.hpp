// Finds the counters of a .prv that were counted all the time. Extrae can rotate sets of them, and
// the total of one that some set lacks would be too low.
#pragma once

#include <algorithm>
#include <set>

#include "emulator/read/extrae/pairs.hpp"
#include "emulator/trace/counted_work.hpp"

namespace weft::extrae {

class CounterSets {
 public:
  void note(int64_t set, int64_t type) {
    sets_.insert(set);
    sets_by_type_[type].insert(set);
  }
  size_t types() const { return sets_by_type_.size(); }

  // As many as an answer holds, with instructions and cycles first.
  std::vector<int64_t> whole_types(PairNames& names) const {
    std::vector<int64_t> types;
    for (const auto& [type, sets] : sets_by_type_) {
      if (sets == sets_) types.push_back(type);
    }
    std::stable_partition(types.begin(), types.end(), [&](int64_t type) {
      return CountedWork().take(names.counter_name(type), 0);
    });
    types.resize(std::min(types.size(), max_counters));
    return types;
  }

 private:
  std::set<int64_t> sets_;
  std::map<int64_t, std::set<int64_t>> sets_by_type_;
};

}  // namespace weft::extrae
