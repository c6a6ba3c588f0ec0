// What changed between two runs. The members are the keys of `weft diff --json`.
#pragma once

#include <span>

#include "emulator/analysis/report/report.hpp"

namespace weft {

template <class T>
struct Both {
  T base{}, changed{};  // The second's key is "new".
  T delta() const { return changed - base; }
};

// Times are means over the ranks. Over all stretches, the first two deltas add up to the change in
// elapsed time, and so does the third.
struct Difference {
  std::string name;
  Both<int64_t> time_ns, calls, bytes;  // The time is without waiting.
  int64_t delta_ns = 0, waiting_delta_ns = 0, critical_delta_ns = 0;
};

// Code whose own time has changed, on the critical path of the slower run.
struct Reason {
  int32_t rank = 0;
  std::string kind, site, from_site, region, name, description;
  Both<int64_t> time_ns;
  int64_t delta_ns = 0;
  int64_t induced_wait_ns = 0;  // The change in the waiting that it causes, summed over the ranks.
  int32_t ranks = 1;            // On how many ranks it has changed by at least half as much.
  int64_t begin_ns = 0, end_ns = 0;  // Its longest instance in the slower run.
};

struct Comparison {
  int schema = 1;
  Both<std::string> traces;
  Both<int32_t> ranks;
  Both<bool> complete;
  Both<std::vector<int64_t>> runs_ns;
  Both<int64_t> elapsed_ns;          // Means.
  double change = 0, threshold = 0;  // As fractions of the base.
  std::optional<double> noise;       // A smaller change cannot be told from none.
  bool regression = false;
  double speedup = 1, scaling_efficiency = 1;
  std::vector<std::string> findings;
  std::vector<Reason> causes, offsets;  // With the change, and against it; the largest first.
  std::vector<Difference> stretches, sites, functions, regions;
  std::map<std::string, Both<int64_t>> messages;
  std::map<std::string, Both<double>> efficiency;
};

// The run whose time is nearest to the mean. The details come from it.
size_t typical_run(std::span<const int64_t> elapsed);

// A regression is a change above both the threshold and the noise.
Comparison compare(const Both<const Report*>& typical, Both<std::vector<int64_t>> runs,
                   double threshold);

}  // namespace weft
