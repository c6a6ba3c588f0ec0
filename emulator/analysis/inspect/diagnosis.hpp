// Finds what is wrong with a job at an instant, and says it in words.
#pragma once

#include "emulator/analysis/inspect/dependences.hpp"
#include "emulator/analysis/inspect/snapshot.hpp"

namespace weft {

// Fills in the problems and findings of a snapshot that has its ranks.
void diagnose(Instant& instant, const Dependences& dependences, Snapshot& snapshot);

}  // namespace weft
