// Writes a replay as a weft trace: the run's own events, at their predicted times.
#pragma once

#include "emulator/analysis/replay/prediction.hpp"

namespace weft {

// It becomes the folder's next run, whose path is returned. The replay has its marks.
fs::path write_predicted_trace(const replay::Replay& replay, const fs::path& folder);

}  // namespace weft
