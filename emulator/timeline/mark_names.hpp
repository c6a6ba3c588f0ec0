// Finds the names in a run's marks before a pass, so that no number depends on which came first.
#pragma once

#include "emulator/mpi/run.hpp"
#include "emulator/sites/sites.hpp"
#include "emulator/trace/stable_numbers.hpp"
#include "emulator/workers/workers.hpp"

namespace weft {

struct MarkNames : MarkNumbers {
  // OpenMP's parallel regions and tasks. Paraver's own tables of them end at 300.
  StableNumbers constructs{300};
  std::map<std::string, Site> construct_sites;
};

// Those up to a time at least. Chunks that hold nothing but calls are passed over.
MarkNames find_mark_names(const mpi::Run& run, int64_t until = never,
                          Workers& workers = Workers::alone());

}  // namespace weft
