// Picks the changes that a run may gain from, so that a replay can price them.
#pragma once

#include "emulator/analysis/report/measurement.hpp"

namespace weft {

// The first changes nothing. There are none unless some other may be worth it.
std::vector<replay::Change> find_changes(const Measurement& measured,
                                         const replay::Workloads& workloads);

}  // namespace weft
