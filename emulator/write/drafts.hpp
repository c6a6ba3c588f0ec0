// The hidden names under which files and folders are written.
#pragma once

#include <filesystem>

namespace weft {

// Whatever still has its name when it ends is removed.
class Draft {
 public:
  explicit Draft(const std::filesystem::path& final_path);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  const std::filesystem::path& path() const { return path_; }
  void publish() const;  // Gives it the final name.

 private:
  std::filesystem::path final_path_, path_;
};

// On SIGINT, SIGTERM and SIGHUP too. Call it before any thread starts.
void remove_drafts_on_interrupt();

}  // namespace weft
