// A trace that is ready to be followed: its definitions read, and its looms on one clock. Nothing
// changes it after that, so any number of passes and threads can share one.
#pragma once

#include "emulator/mpi/definitions.hpp"

namespace weft::mpi {

struct Run {
  Trace trace;
  Definitions definitions;
  std::string clocks;  // How the looms were aligned and how well, in words; empty for one loom.
};

}  // namespace weft::mpi
