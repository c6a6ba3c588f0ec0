// Compares the sampled functions of two runs.
#pragma once

#include "emulator/analysis/diff/comparison.hpp"

namespace weft {

std::vector<CodeChange> compare_code(const Report& base, const Report& changed);

// Sentences on those that explain a change of the elapsed time.
std::vector<Finding> describe_code_changes(const Comparison& comparison, const Report& base,
                                           const Report& changed);

}  // namespace weft
