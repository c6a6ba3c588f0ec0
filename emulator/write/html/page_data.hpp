// Turns answers into what the page's scripts get.
#pragma once

#include "emulator/analysis/check/verdict.hpp"
#include "emulator/analysis/diff/comparison.hpp"
#include "emulator/analysis/picture/picture.hpp"

namespace weft {

#define WEFT_ANSWER "emulator/write/html/page.def"
#include "emulator/text/declare_answer.inc"

// All that follows from a report alone. No table has more than `max_rows`.
void add_tables(const Report& report, size_t max_rows, PageRun& run);

// Once the runs have their snapshots.
std::vector<ShownFinding> findings_of(const PageData& page, const Report& newest);

}  // namespace weft
