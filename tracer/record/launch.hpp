// Which launch this process belongs to, read from what its launcher left behind. The processes of
// one launch thus agree on a run folder without exchanging a message.
#pragma once

#include <string>

namespace weft::record {

struct Launch {
  std::string key;       // Equal in all processes of a launch, and rarely in those of another.
  int job = 0;           // 0 for the job that the user started; those that it spawns count up.
  std::string family{};  // What spawned jobs know of it, if less than the key.
  int rank = -1;         // -1 without a launcher.
  int ranks = 0;         // 0 if the launcher does not say.
};

Launch this_launch();
std::string key_without_launcher(int pid);

}  // namespace weft::record
