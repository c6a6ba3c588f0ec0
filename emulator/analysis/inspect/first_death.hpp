// Finds the rank whose end brought the job down.
#pragma once

#include "emulator/analysis/inspect/standings.hpp"

namespace weft {

// Sets `died_first`, and adds the problem unless a failed call has told it.
void find_first_death(Instant& instant, const Standings& standings, Snapshot& snapshot);

}  // namespace weft
