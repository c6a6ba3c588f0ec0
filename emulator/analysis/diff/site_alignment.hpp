// Finds the same call sites in two builds of a program, though their lines have moved.
#pragma once

#include "emulator/analysis/report/report.hpp"

namespace weft {

// Whether the run has the very build that holds the site, which may be another run's.
bool has_binary(const Report& report, const SiteUsage& site);

// For each site of `base`, its index in `changed`, or -1.
std::vector<int32_t> align_sites(const Report& base, const Report& changed);

// Not if one run has no paths, or has lost the names in which the other's are spelt.
bool are_paths_comparable(const Report& base, const Report& changed);
// As far as a comparison reads it.
Report without_paths(Report report);

}  // namespace weft
