// Converts a trace to Paraver views.
#pragma once

#include "emulator/read/trace.hpp"

namespace weft {

struct Conversion {
  fs::path folder;
  std::set<std::string> views;  // Empty for all that apply.
  int workers = 0;
  std::function<void(double fraction)> progress = [](double) {};
};

struct ConversionResult {
  uint64_t events = 0;
  int64_t duration = 0;
  std::vector<fs::path> files;
};

ConversionResult convert(const Trace& trace, const Conversion& conversion, Anomalies& anomalies);

}  // namespace weft
