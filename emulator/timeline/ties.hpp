// Orders the steps of one instant so that what a step completes has begun before it.
//
// Coarse clocks and predicted runs have messages that take no time, and the merge breaks ties by
// thread alone.
#pragma once

#include "emulator/timeline/step.hpp"

namespace weft {

// The steps are in time order. Each thread's keep their order.
void order_ties(std::span<Step> steps);

}  // namespace weft
