// The job that one `weft run` has started, as its trace folder shows it.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "emulator/analysis/inspect/snapshot.hpp"
#include "emulator/files/input_file.hpp"

namespace weft::watch {

class Job {
 public:
  // Before it starts. Its processes have the key in their environment.
  Job(fs::path folder, std::string key);

  // The oldest first. Other jobs may write into the same folder.
  std::vector<fs::path> runs() const;
  const fs::path& folder() const { return folder_; }

 private:
  fs::path folder_;
  std::string key_;
  std::set<fs::path> earlier_;
};

// Into the job's log.
void say(const std::string& sentence);
void say_verdict(const Snapshot& snapshot);
// The path as a shell would take it.
std::string command_for(std::string_view command, const fs::path& run);

}  // namespace weft::watch
