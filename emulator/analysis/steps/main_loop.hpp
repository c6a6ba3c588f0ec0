// Finds a program's main loop from the order and the paths of one thread's calls.
//
// Each frame of a path is visited some number of times, and so stands for a loop with that many
// turns. Of those that last for most of the run, the outermost is the main loop, unless it is only
// something that every so many turns of an inner one do, such as output.
#pragma once

#include "emulator/analysis/steps/call_sequence.hpp"

namespace weft {

struct MainLoop {
  // What the calls from a point are to a step.
  enum class Role : uint8_t {
    outside,
    marker,  // Every step has a visit of the markers' frame, or `visits_a_step` in a row.
    before,
    after,
  };

  std::vector<Role> roles;          // By point.
  std::vector<bool> is_occasional;  // In under half of the steps.
  uint32_t first_marker = 0;
  // Each call of the marker is a visit, and not only the first of a row.
  bool counts_repeats = false;
  int64_t visits_a_step = 1;
};

std::optional<MainLoop> find_main_loop(const CallSequence& calls, const Outline& outline);

}  // namespace weft
