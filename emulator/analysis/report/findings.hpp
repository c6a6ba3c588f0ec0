// Says in a few sentences what a report's figures mean.
#pragma once

#include "emulator/analysis/report/report.hpp"
#include "emulator/trace/trace.hpp"

namespace weft {

// The most important first.
std::vector<Finding> find_findings(const Report& report, const Trace& trace);

}  // namespace weft
