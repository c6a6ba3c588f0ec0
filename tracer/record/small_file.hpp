// Reads the short files and links of /proc and /sys. Streams would bring the C++ locale machinery,
// and its start-up cost, into every preloaded process.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <string>

namespace weft::record {

// Up to 8 MiB, which holds any command line; empty if it cannot be read.
inline std::string read_small_file(const std::string& path) {
  constexpr size_t piece = 16 << 10, longest = 8 << 20;
  std::string text;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  for (ssize_t count = 1; count > 0 && text.size() < longest;) {
    const size_t filled = text.size();
    text.resize(filled + piece);
    count = read(file, &text[filled], piece);
    text.resize(filled + std::max<ssize_t>(count, 0));
  }
  close(file);
  return text;
}

inline std::string read_link(const char* path) {
  std::string target(PATH_MAX, '\0');
  target.resize(std::max<ssize_t>(readlink(path, target.data(), target.size()), 0));
  return target;
}

// /proc/self is the main thread's, and is empty once that has exited.
inline std::string executable_path() { return read_link("/proc/thread-self/exe"); }

inline std::string host_name() {
  char name[HOST_NAME_MAX + 1] = {};
  gethostname(name, HOST_NAME_MAX);
  return name;
}

}  // namespace weft::record
