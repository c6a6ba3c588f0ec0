// Pairs the stretches of code in two runs.
#pragma once

#include <map>
#include <set>

#include "emulator/analysis/diff/comparison.hpp"

namespace weft {

// One run's side of a pair. It sums several stretches where a call or a region has come between.
struct StretchSum {
  const Stretch* lead = nullptr;  // That of `other_regions`, or else the longest; or none.
  int64_t time = 0, blocked = 0, critical = 0, caused = 0;
  std::vector<int64_t> by_rank;
  std::set<int32_t> critical_ranks;
  std::map<int32_t, int64_t> caused_by;
  bool has_other_ends = false;  // In the new run: the leads have neither of their calls in common.
};
using StretchPair = Both<StretchSum>;

std::vector<StretchPair> pair_stretches(const Report& base, const Report& changed);

}  // namespace weft
