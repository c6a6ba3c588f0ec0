// The folder of Paraver's files. What it holds is of one run, and says which.
#pragma once

#include "emulator/files/folder_lock.hpp"
#include "emulator/trace/identity.hpp"
#include "emulator/trace/trace.hpp"

namespace weft {

// The mpi view's list of unmatched sends and receives.
inline constexpr const char* unmatched_file = "unmatched.txt";

// Files get their names while one lives. Another command waits meanwhile.
class ViewFolder {
 public:
  // Removes the views that weft has written there of any other run.
  ViewFolder(fs::path path, const Trace& trace);

  const fs::path& path() const { return path_; }
  bool held_another_run() const { return held_another_run_; }

  // `sections` follow the options.
  void write_pcf(const std::string& view, std::string_view sections) const;
  // The last section of each .pcf.
  std::string run_section() const;
  // The name is that below cfg/, without the suffix.
  void write_cfg(const std::string& name, const std::string& text) const;

 private:
  bool is_of_another_run(const std::string& view) const;
  void remove_other_cfgs(const fs::path& folder) const;

  fs::path path_;
  RunIdentity run_;
  FolderLock lock_;
  bool held_another_run_ = false;
};

}  // namespace weft
