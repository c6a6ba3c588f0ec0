// Finds the code whose change has changed the elapsed time.
#pragma once

#include "emulator/analysis/diff/stretch_pairs.hpp"

namespace weft {

// Fills `causes`, `offsets` and `rest_ns`. Returns a sentence for each of the first causes.
std::vector<std::string> add_reasons(const PairNames& names, std::span<const StretchPair> pairs,
                                     Comparison& comparison);

// "2 ms more".
std::string signed_duration(int64_t time);

}  // namespace weft
