// Finds the functions, call paths and waits that stop scaling.
#pragma once

#include "emulator/analysis/scaling/scaling.hpp"

namespace weft {

// From one run of each of the study's sizes.
void add_scaling_parts(std::span<const Report* const> reports, Scaling& scaling);

}  // namespace weft
