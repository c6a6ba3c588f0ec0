// Writes a replay of tasks as a Paraver timeline, and its graph as DOT.
#pragma once

#include "emulator/analysis/replay/prediction.hpp"
#include "emulator/write/paraver/view_folder.hpp"

namespace weft {

// Each returns the file's path.
fs::path write_task_timeline(const replay::Replay& replay, const ViewFolder& folder);
fs::path write_task_graph(const replay::Replay& replay, const ViewFolder& folder);

}  // namespace weft
