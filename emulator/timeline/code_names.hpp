// Names calls and stretches of code for people.
#pragma once

#include "emulator/timeline/outline.hpp"

namespace weft {

// "heat.c:30". Without a line, the function's name says more than the binary's: "solve@0x12f0".
std::string short_place(const Site& site);

// "MPI_Recv at heat.c:30", or "MPI_Recv at heat.c:30 .. MPI_Send at heat.c:34".
std::string name_of(const Activity& activity, const Outline& outline);

}  // namespace weft
