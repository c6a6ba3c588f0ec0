// A nameless temporary file, made at its first use.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>

namespace weft {

// $TMPDIR. A bad one is refused where it is used.
inline std::filesystem::path temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

// Failures are Refusals that name the folder.
class SpillFile {
 public:
  // Without a folder it goes where $TMPDIR says.
  explicit SpillFile(std::filesystem::path folder = {}) : folder_(std::move(folder)) {}

  void write(uint64_t offset, std::span<const std::byte> bytes);
  uint64_t size() const { return size_; }
  void read(uint64_t offset, std::span<std::byte> bytes) const;

 private:
  [[noreturn]] void fail(int error) const;

  std::filesystem::path folder_;
  std::shared_ptr<std::FILE> file_;
  uint64_t size_ = 0;
};

}  // namespace weft
