// Names calls and stretches of code for people.
#pragma once

#include "emulator/timeline/outline.hpp"

namespace weft {

// "MPI_Recv at heat.c:30 in step", or two of those with " .. " between.
std::string name_of(const Activity& activity, const Outline& outline);

}  // namespace weft
