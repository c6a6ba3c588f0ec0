// The sentences of a comparison.
#pragma once

#include "emulator/analysis/diff/comparison.hpp"

namespace weft {

// Once all else of it is known. `causes` are told only if the elapsed time has changed.
void add_findings(Comparison& comparison, const Both<const Report*>& reports,
                  const std::vector<std::string>& causes);

// "about 7 runs of each version would settle it".
std::string describe_runs_needed(const Judgement& judgement);

}  // namespace weft
