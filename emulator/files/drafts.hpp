// The hidden names under which files and folders are written.
#pragma once

#include <cstdint>
#include <filesystem>

namespace weft {

// Whatever still has its name when it ends is removed.
class Draft {
 public:
  // A scratch file is never published, and only its owner can read it.
  enum class Kind : uint8_t { file, folder, scratch };

  // Makes it, empty and under a name of its own, in the folder of that path.
  Draft(const std::filesystem::path& final_path, Kind kind);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  const std::filesystem::path& path() const { return path_; }
  void publish() const;  // Gives it the final name, and the permissions of what had that name.

 private:
  std::filesystem::path final_path_, path_;
};

// On SIGINT, SIGTERM and SIGHUP too. Call it before any thread starts.
void remove_drafts_on_interrupt();

}  // namespace weft
