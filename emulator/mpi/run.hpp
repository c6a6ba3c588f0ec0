// A trace that is ready to be followed: its definitions read, and its looms on one clock.
#pragma once

#include "emulator/mpi/definitions.hpp"

namespace weft::mpi {

struct Run {
  Trace trace;
  Definitions definitions;
  std::string clocks;  // How the looms were aligned and how well, in words; empty for one loom.
};

// How many threads can each take a share of the looms, out of those allowed; 0 allows one for each
// CPU. Few streams make rounds too short for that.
uint32_t team_size(const Trace& trace, int allowed_threads);

// Has that many threads do `work` as workers. The first gets the run itself, and the others copies.
void share_among_threads(Run& run, uint32_t threads, Anomalies& anomalies,
                         const std::function<void(Run&, Anomalies&)>& work);

}  // namespace weft::mpi
