// Says in a few sentences what a report's figures mean.
#pragma once

#include "emulator/analysis/report/report.hpp"

namespace weft {

// The most important first. Without `has_messages`, nothing is known of waits.
std::vector<Finding> find_findings(const Report& report, bool has_messages);

// "MPI_Recv at heat.c:30".
std::string describe(const SiteUsage& site);
// "the code between MPI_Recv at heat.c:30 and MPI_Send at heat.c:34", or as above for a call.
std::string describe(const Report& report, const Stretch& stretch);
// "heat.c:30 .. heat.c:34", for a table.
std::string label_of(const Report& report, const Stretch& stretch);
std::string_view title_of_wait(std::string_view kind);

}  // namespace weft
