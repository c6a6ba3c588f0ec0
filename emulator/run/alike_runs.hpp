// Finds the runs of a folder that repeat its newest, and so show its noise.
#pragma once

#include "emulator/trace/trace.hpp"

namespace weft {

struct AlikeRuns {
  std::vector<fs::path> taken;                            // The oldest first.
  std::map<std::string, std::vector<fs::path>> left_out;  // By the reason.
};

// Those with the same command line, ranks and binaries. Only the newest may be incomplete.
AlikeRuns find_alike_runs(const fs::path& path);
// For each number of ranks and threads, the complete ones that repeat the newest such.
AlikeRuns find_runs_of_each_size(const fs::path& path);

// "before holds 3 runs; taking 2: run-002, run-003; not run-001 (incomplete)".
std::string describe_choice(const fs::path& path, const AlikeRuns& runs);

}  // namespace weft
