// Finds the same call sites in two builds of a program, though their lines have moved.
#pragma once

#include "emulator/analysis/report/report.hpp"

namespace weft {

// For each site of `base`, its index in `changed`, or -1.
std::vector<int32_t> align_sites(const Report& base, const Report& changed);

}  // namespace weft
