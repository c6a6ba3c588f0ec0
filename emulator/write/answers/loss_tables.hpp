// The tables of weft report on where the time goes besides MPI, and on what would save it.
#pragma once

#include "emulator/analysis/report/report.hpp"
#include "emulator/write/answers/page.hpp"

namespace weft {

void add_advice_and_budget(const Report& report, Page& page);
void add_step_tables(const Report& report, Page& page);
void add_openmp_tables(const Report& report, Page& page);
void add_file_tables(const Report& report, Page& page);

}  // namespace weft
