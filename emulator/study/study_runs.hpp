// Finds and measures the runs that the arguments of `weft scaling` stand for.
#pragma once

#include "emulator/study/measured_run.hpp"

namespace weft {

// `notify` hears of each choice, and of each run that is left out. Refuses if none is left.
std::vector<Report> measure_study(std::span<const std::string> arguments,
                                  const MeasuredRun::Options& options, bool may_be_unrelated,
                                  const std::function<void(const std::string&)>& notify,
                                  Anomalies& anomalies);

}  // namespace weft
