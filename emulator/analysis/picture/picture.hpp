// A run's timeline, cut down to a given size: whole if it fits, and else with what is short summed
// in blocks. Every time in it is exact.
#pragma once

#include "emulator/analysis/report/measurement.hpp"
#include "emulator/analysis/report/report.hpp"

namespace weft {

#define WEFT_ANSWER "emulator/analysis/picture/picture.def"
#include "emulator/text/declare_answer.inc"

// `budget` is about the most items.
PictureData take_picture(const Measurement& measurement, const Report& report, size_t budget);

}  // namespace weft
