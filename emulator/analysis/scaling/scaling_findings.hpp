// The sentences of a study of scaling.
#pragma once

#include "emulator/analysis/scaling/scaling.hpp"

namespace weft {

// With the reports of each of its sizes.
std::vector<std::string> tell_scaling(const Scaling& scaling,
                                      std::span<const std::vector<const Report*>> reports);

}  // namespace weft
