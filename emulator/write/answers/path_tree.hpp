// The call paths of all ranks, merged into one tree from the outermost frame in.
#pragma once

#include "emulator/write/answers/answer_text.hpp"

namespace weft {

// At each fork, the branch with the fewest ranks comes first. A row has their count, their list,
// the indented function and its site.
std::vector<Page::Row> path_tree_rows(const Snapshot& snapshot, const Selection& selection,
                                      size_t max_rows);
void add_path_tree(const Snapshot& snapshot, const Selection& selection, Page& page);

}  // namespace weft
