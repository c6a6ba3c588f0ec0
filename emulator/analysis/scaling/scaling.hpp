// How a program's efficiency changes with the number of its ranks.
#pragma once

#include <span>

#include "emulator/analysis/report/report.hpp"

namespace weft {

#define WEFT_ANSWER "emulator/analysis/scaling/scaling.def"
#include "emulator/text/declare_answer.inc"

// A row of POP's table. It is a factor of the last row above it that is less deep.
struct ScalingFactor {
  const char *name, *title;
  std::optional<double> ScalingEfficiency::*value;
  int depth;
};
// Those that some size has.
std::vector<ScalingFactor> factors_of(const Scaling& scaling);

// "16", or "4 x 2" in a study with OpenMP.
std::string label_of(const Scaling& scaling, const ScalingSize& size);

struct PartList {
  const char* title;
  std::vector<ScalingPart> Scaling::*parts;
};
inline constexpr PartList part_lists[] = {
    {"sampled function", &Scaling::code}, {"stretch of code", &Scaling::stretches},
    {"region", &Scaling::regions},        {"MPI function", &Scaling::functions},
    {"call path", &Scaling::call_paths},  {"wait", &Scaling::waits}};

// The reports come in any order, and there is at least one.
Scaling study_scaling(std::span<const Report> reports, bool is_weak);

}  // namespace weft
