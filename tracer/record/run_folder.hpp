// Finds or makes the folder of a launch's run, with a few operations on the file system however
// many ranks and earlier runs there are.
//
// The process that creates the launch's note in the trace folder makes the run, and writes its
// number into the note. The others read it there. If a rank finds that run over, because a launcher
// has used a key again, the same happens with the note of the next turn.
#pragma once

#include <optional>
#include <string>

#include "tracer/record/descriptor.hpp"
#include "tracer/record/launch.hpp"

namespace weft::record {

struct RunFolder {
  std::string path;
  Descriptor descriptor;
};

// All of these throw std::system_error.

// With any missing parents.
void make_folder(const std::string& path);

// For a process that no other will join.
RunFolder make_run(const std::string& trace_folder, const Launch& launch);

// None if the run of this turn is gone.
std::optional<RunFolder> find_run(const std::string& trace_folder, const Launch& launch, int turn);

// Once all ranks have joined, the notes up to this turn have served.
void remove_notes(int run_folder, const Launch& launch, int last_turn);

// Lets the processes of a launch find this run.
void open_run_to(int run_folder, const Launch& launch);

}  // namespace weft::record
