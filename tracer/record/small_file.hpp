// Reads the short files and links of /proc and /sys. Streams would bring the C++ locale machinery,
// and its start-up cost, into every preloaded process.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <string>

namespace weft::record {

// The first 16 KiB of a file; empty if it cannot be read.
inline std::string read_small_file(const std::string& path) {
  std::string text(16 << 10, '\0');
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  text.resize(std::max<ssize_t>(read(file, text.data(), text.size()), 0));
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
