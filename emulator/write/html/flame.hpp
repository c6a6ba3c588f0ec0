// Sums a run's samples and MPI calls by the functions on their paths.
#pragma once

#include "emulator/write/html/page_data.hpp"

namespace weft {

std::vector<FlameNode> flame_of(const Measurement& measured, const Report& report);

}  // namespace weft
