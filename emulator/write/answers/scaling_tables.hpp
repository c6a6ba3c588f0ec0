// The tables of weft scaling, for a terminal, for Markdown, for the page and as CSV.
#pragma once

#include "emulator/analysis/scaling/scaling.hpp"
#include "emulator/write/answers/page.hpp"

namespace weft {

// As Page has them.
struct TextTable {
  std::string title;
  Page::Row columns;
  std::vector<Page::Row> rows;
};

// "ranks", or "ranks x threads" in a study with OpenMP.
const char* unit_of_sizes(const Scaling& scaling);

// Its rows are those of factors_of.
TextTable factor_table(const Scaling& scaling);
TextTable time_table(const Scaling& scaling);
TextTable part_table(const Scaling& scaling, const PartList& list);

// A row for each size.
std::string csv_of(const Scaling& scaling);

}  // namespace weft
