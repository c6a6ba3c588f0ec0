// What the path of an output leads to.
#pragma once

#include <filesystem>
#include <optional>

namespace weft {

struct OutputTarget {
  // Follows every symbolic link, also one whose target does not exist yet. Failures are Refusals.
  static OutputTarget of(const std::filesystem::path& named);

  std::filesystem::path path;
  // It can be written into but not replaced: a FIFO, a device, or a descriptor of this process.
  bool is_stream = false;
  std::optional<int> descriptor;  // As in /dev/stdout and /dev/fd/3.
};

bool is_standard_output(const std::filesystem::path& path);

// Removes the name of an earlier output, but neither a stream nor the file behind a link.
void remove_stale_output(const std::filesystem::path& path);

}  // namespace weft
