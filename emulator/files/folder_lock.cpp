#include "emulator/files/folder_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "emulator/text/refusal.hpp"

namespace weft {

// The holder removes the file, so a waiter may get the lock of one that has lost its name.
FolderLock::FolderLock(const std::filesystem::path& folder) : path_(folder / ".weft-lock") {
  std::error_code said_by_open;
  std::filesystem::create_directories(folder, said_by_open);
  for (;;) {
    file_ = open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (file_ < 0) throw Refusal("cannot write {}: {}", path_.string(), std::strerror(errno));
    if (flock(file_, LOCK_EX) != 0) return;
    struct stat locked {};
    struct stat named {};
    if (fstat(file_, &locked) == 0 && stat(path_.c_str(), &named) == 0 &&
        locked.st_ino == named.st_ino)
      return;
    close(file_);
  }
}

FolderLock::~FolderLock() {
  unlink(path_.c_str());
  close(file_);
}

}  // namespace weft
