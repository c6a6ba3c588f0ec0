// A run's timeline, cut down to a given size: whole if it fits, and else with what is short summed
// in blocks. Every time in it is exact.
#pragma once

#include "emulator/analysis/report/measurement.hpp"
#include "emulator/analysis/report/report.hpp"

namespace weft {

#define WEFT_ANSWER "emulator/analysis/picture/picture.def"
#include "emulator/text/declare_answer.inc"

// From the measurement's sketch, whose budget is at least this one. `run` has all events of the
// measured run, of which a worker's has only its share.
PictureData take_picture(const mpi::Run& run, const Measurement& measured, const Report& report,
                         PictureBudget budget);

}  // namespace weft
