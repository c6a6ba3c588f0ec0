// A report's efficiencies as a list, with their titles.
#pragma once

#include "emulator/analysis/report/report.hpp"

namespace weft {

struct Factor {
  std::string name;
  double value;
};
// Those that apply, each before its parts.
std::vector<Factor> factors_of(const Efficiency& efficiency);
std::string title_of_factor(const std::string& name);

}  // namespace weft
