// Reads parts of a file. Readers open one for each batch, so any number of streams fit any limit
// on descriptors.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tracer/format/record.hpp"

namespace weft {

namespace fs = std::filesystem;

// A file, or a stretch of one that stands for a file of its own.
struct FilePart {
  fs::path path;
  uint64_t begin = 0, size = UINT64_MAX;
};

// Failures are Refusals that name the file.
class InputFile {
 public:
  explicit InputFile(const fs::path& path);
  explicit InputFile(const FilePart& part);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  uint64_t size() const { return size_; }
  // How many there are in this process.
  static size_t open_count();

  // Fills `out`, or as much of it as the file has. Returns that part.
  Bytes read(uint64_t offset, std::span<std::byte> out) const;

  // False if the file ends first.
  template <class T>
  bool read(uint64_t offset, T& value) const requires std::is_class_v<T> &&
      (!std::ranges::range<T>) {
    return read(offset, std::as_writable_bytes(std::span(&value, 1))).size() == sizeof value;
  }

 private:
  fs::path path_;
  int descriptor_;
  uint64_t size_ = 0;
  uint64_t begin_ = 0, limit_ = UINT64_MAX;  // A whole file may grow while it is read.
};

// A whole text file of at most 64 MiB, without a byte-order mark.
std::string read_text_file(const fs::path& path);
// Lines may end with LF, CR or both.
std::string with_plain_line_ends(const std::string& text);
std::vector<std::string> split_lines(const std::string& text);
std::vector<std::string> read_lines(const fs::path& path);

}  // namespace weft
