// A file that appears under its name only once it is whole.
#pragma once

#include <filesystem>
#include <string_view>

namespace weft {

// Failures are Refusals that name the file. Without `commit`, nothing is left behind.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void append(std::string_view text);
  void write_at(uint64_t offset, std::string_view text);
  void commit();

  const std::filesystem::path& path() const { return path_; }

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_, draft_;
  int descriptor_ = -1;
  uint64_t size_ = 0;
};

void write_file(const std::filesystem::path& path, std::string_view text);

}  // namespace weft
