// What must be known of a whole trace before its calls can be followed.
#pragma once

#include "emulator/mpi/communicators.hpp"
#include "emulator/mpi/modules.hpp"

namespace weft::mpi {

struct Definitions {
  Communicators communicators;
  std::vector<std::vector<Module>> modules;  // By process, for this worker's own.
  std::vector<NamedSite> named_sites;
};

// Decodes only the chunks that hold definitions. An exchange.
Definitions read_definitions(const Trace& trace, Anomalies& anomalies);

}  // namespace weft::mpi
