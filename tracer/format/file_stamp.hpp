// What stands for the build id of a binary that has none.
#pragma once

#include <sys/stat.h>

#include <string>

namespace weft::format {

// "@size.mtime"; the "@" tells it from a build id.
inline std::string file_stamp(const std::string& path) {
  struct stat status {};
  stat(path.c_str(), &status);
  return "@" + std::to_string(status.st_size) + "." + std::to_string(status.st_mtim.tv_sec) + "." +
         std::to_string(status.st_mtim.tv_nsec);
}

}  // namespace weft::format
