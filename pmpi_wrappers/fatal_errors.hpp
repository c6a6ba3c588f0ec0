// Notices that MPI's fatal error handler ends the process. One that weft set in its place would
// show to the program, so this goes by how each MPI takes its leave.
#pragma once

#include <cstdio>
#include <string_view>

namespace weft::pmpi {

// Once Open MPI has started. Its handler then runs as before, right after weft's note.
void watch_fatal_handler();

// MPICH and its offspring print the error, ask the launcher to abort, and wait for the kill.
void notice_fatal_message(const FILE* stream, std::string_view text);

}  // namespace weft::pmpi
