// Finds the other files of this installation, wherever it has been moved.
#pragma once

#include <filesystem>

#include "emulator/read/problems.hpp"

namespace weft::cli {

inline std::filesystem::path installed(const std::string& name) {
  auto path = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / name;
  if (!std::filesystem::exists(path))
    throw Refusal("{} is missing from this installation", path.string());
  return path;
}

}  // namespace weft::cli
