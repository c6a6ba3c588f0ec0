// Which activities make up each stretch of a report.
//
// A region for each step of a run would make as many stretches, none of which says anything. So
// only the longest regions are told apart.
#pragma once

#include "emulator/analysis/report/measurement.hpp"

namespace weft {

struct StretchGroup {
  std::vector<ActivityId> activities;  // They differ only in their regions.
  bool is_of_other_regions = false;
};

std::vector<StretchGroup> group_activities(const Measurement& measured, Anomalies& anomalies);

}  // namespace weft
