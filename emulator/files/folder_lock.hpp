// Lets one command at a time change a folder, on any host.
#pragma once

#include <filesystem>

namespace weft {

// It waits for its turn. On a file system without locks it does not.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  std::filesystem::path path_;
  int file_ = -1;
};

}  // namespace weft
