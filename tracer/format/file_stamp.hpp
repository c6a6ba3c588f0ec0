// What stands for the build id of a binary that has none.
#pragma once

#include <sys/stat.h>

#include <array>
#include <cstdio>

namespace weft::format {

// "@size.mtime", ended by a zero; the "@" tells it from a build id.
inline std::array<char, 64> file_stamp(const char* path) {
  struct stat status {};
  stat(path, &status);
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "@%ld.%ld.%ld", status.st_size, status.st_mtim.tv_sec,
                status.st_mtim.tv_nsec);
  return text;
}

}  // namespace weft::format
