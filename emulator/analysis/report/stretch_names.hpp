// How sentences and tables name a report's programs, sites and stretches.
#pragma once

#include <span>

#include "emulator/analysis/report/report.hpp"

namespace weft {

// In MPI-IO, or outside MPI.
bool is_file_io(const Report& report, const Stretch& stretch);

// "ocean (ranks 0-3) and ice (rank 4)".
std::string list_programs(const Report& report);
// "Rank 4", or "Rank 4 (ice)" in a launch of several programs.
std::string name_rank(const Report& report, int32_t rank);
// "MPI_Recv at heat.c:30 in step".
std::string describe(const SiteUsage& site);
// "the code between MPI_Recv at heat.c:30 and MPI_Send at heat.c:34", or as above for a call.
// `alike` are stretches that are told with it.
std::string describe(const Report& report, const Stretch& stretch,
                     std::span<const Stretch* const> alike = {});
// " That code spends 97% of its time in `solve`.", or nothing.
std::string describe_hottest(const Stretch& stretch);
// Whether they differ only in the call before them, as a loop's first turn does from the others.
bool end_alike(const Stretch& a, const Stretch& b);
// "heat.c:30 .. heat.c:34 in step", for a table.
std::string label_of(const Report& report, const Stretch& stretch);
// A rank's longest instance of one of the report's stretches. If the report lacks that, it is the
// instance of the rank with the most time there.
Instance instance_of(const Report& report, const Stretch& stretch, int32_t rank);
std::string_view title_of_wait(std::string_view kind);

}  // namespace weft
