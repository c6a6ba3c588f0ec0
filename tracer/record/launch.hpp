// Which launch this process belongs to, read from what its launcher left behind. The processes of
// one launch thus agree on a run folder without exchanging a message.
#pragma once

#include <string>

namespace weft::record {

struct Launch {
  std::string key;  // Equal in all processes of a launch, and in no other, if the launcher allows.
  int job = 0;      // 0 for the job that the user started; each that it spawns has another.
  std::string family{};  // What spawned jobs know of it, if less than the key.
  int rank = -1;         // -1 without a launcher.
  int ranks = 0;         // 0 if the launcher does not say.

  // Equal in the first job and in those that it spawns.
  std::string family_id() const;
};

Launch this_launch();

// Names this process among those of all hosts, containers and times. It lasts through an exec.
std::string key_of_this_process();
// For the daemon that a singleton starts in order to spawn: the key of the singleton's launch.
std::string key_of_parents_launch();

}  // namespace weft::record
