// The sentences on a report's time steps.
#pragma once

#include "emulator/analysis/report/report.hpp"

namespace weft {

std::vector<Finding> describe_steps(const Report& report);
// "200 ms more in the code between ...".
std::string describe_excess(const Report& report, const StepOutlier& outlier);

}  // namespace weft
