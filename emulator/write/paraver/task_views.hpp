// Writes a replay of tasks as a Paraver timeline, and its graph as DOT.
#pragma once

#include "emulator/analysis/replay/prediction.hpp"

namespace weft {

// Each returns the file's path.
fs::path write_task_timeline(const replay::Replay& replay, const fs::path& folder);
fs::path write_task_graph(const replay::Replay& replay, const fs::path& folder);

}  // namespace weft
