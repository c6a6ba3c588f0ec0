// What must be known of a whole trace before its calls can be followed.
#pragma once

#include "emulator/mpi/communicators.hpp"
#include "emulator/sites/modules.hpp"

namespace weft::mpi {

struct Definitions {
  Communicators communicators;
  Modules modules;  // Of this worker's own processes.
};

// Decodes only the chunks that hold definitions. An exchange.
Definitions read_definitions(const Trace& trace, Anomalies& anomalies);

}  // namespace weft::mpi
