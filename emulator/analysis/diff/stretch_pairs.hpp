// Pairs the stretches of code in two runs.
#pragma once

#include <map>

#include "emulator/analysis/diff/comparison.hpp"

namespace weft {

// One run's side of a pair. It sums several stretches where a call or a region has come between.
struct StretchSum {
  const Stretch* lead = nullptr;  // That of `other_regions`, or else the longest; or none.
  int64_t time = 0, blocked = 0, critical = 0, caused = 0;
  std::vector<int64_t> by_rank;
  std::map<int32_t, int64_t> critical_on, caused_by;  // By rank.
  std::vector<size_t> members;                        // As indices of the report's stretches.
  bool has_other_ends = false;  // In the new run: the leads have neither of their calls in common.
};
using StretchPair = Both<StretchSum>;

// Between runs that share no code, each pair has one side only.
std::vector<StretchPair> pair_stretches(const Report& base, const Report& changed);

// How a pair is named: by one of its leads, in that lead's own report.
struct PairNames {
  static const Stretch& lead_of(const StretchPair& pair);
  const Report& report_of(const StretchPair& pair) const {
    return &lead_of(pair) == pair.changed.lead ? changed : base;
  }
  // With the base's name, if that lies between other calls.
  std::string name_of(const StretchPair& pair) const;

  const Report &base, &changed;
};

}  // namespace weft
