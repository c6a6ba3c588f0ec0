// Names the place in the source in labels that hold an address, as those of OpenMP constructs do.
#pragma once

#include "emulator/mpi/run.hpp"

namespace weft::mpi {

// The result takes a process and a label, and leaves other labels as they are.
std::function<std::string(uint32_t, std::string)> label_sites(const Run& run, Anomalies& anomalies);

}  // namespace weft::mpi
