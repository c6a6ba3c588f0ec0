// The call paths of all ranks, merged into one tree from the outermost frame in.
#pragma once

#include "emulator/write/answers/answer_text.hpp"

namespace weft {

// Only the first frame of a branch has a count and ranks.
struct PathTreeFrame {
  std::string count, ranks, indented_function, site;
};

// At each fork, the branch with the fewest ranks comes first.
std::vector<PathTreeFrame> path_tree_of(const Snapshot& snapshot, const Selection& selection,
                                        size_t max_rows);
void add_path_tree(const Snapshot& snapshot, const Selection& selection, Page& page);

}  // namespace weft
