// What must be known of a whole trace before its calls can be followed.
#pragma once

#include "emulator/mpi/communicators.hpp"
#include "emulator/sites/modules.hpp"
#include "emulator/trace/share.hpp"

namespace weft::mpi {

struct Definitions {
  Communicators communicators;
  Modules modules;                            // Of this worker's own processes.
  std::map<std::string, std::string> builds;  // Of all: each binary's id, by its name.
};

// Decodes only the chunks that hold definitions.
Definitions read_definitions(const Trace& trace, Anomalies& anomalies, Workers& workers);

}  // namespace weft::mpi
