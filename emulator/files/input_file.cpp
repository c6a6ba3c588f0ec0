#include "emulator/files/input_file.hpp"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>

#include "emulator/files/limits.hpp"
#include "emulator/text/refusal.hpp"

namespace weft {
namespace {

std::atomic<size_t> open_input_files = 0;

}  // namespace

size_t InputFile::open_count() { return open_input_files; }

InputFile::InputFile(const fs::path& path)
    : path_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) throw Refusal("cannot open {}: {}", path.string(), std::strerror(errno));
  struct stat status {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    throw Refusal("{} is not a regular file", path.string());
  }
  size_ = status.st_size;
  ++open_input_files;
}

InputFile::InputFile(const FilePart& part) : InputFile(part.path) {
  begin_ = std::min(part.begin, size_);
  limit_ = part.size;
  size_ = std::min(size_ - begin_, limit_);
}

InputFile::~InputFile() {
  close(descriptor_);
  --open_input_files;
}

Bytes InputFile::read(uint64_t offset, std::span<std::byte> out) const {
  out = out.first(std::min<uint64_t>(out.size(), limit_ - std::min(offset, limit_)));
  offset += begin_;
  size_t filled = 0;
  while (filled < out.size()) {
    const ssize_t count =
        pread(descriptor_, &out[filled], out.size() - filled, static_cast<off_t>(offset + filled));
    if (count == 0) break;
    if (count < 0) throw Refusal("cannot read {}: {}", path_.string(), std::strerror(errno));
    filled += count;
  }
  return out.first(filled);
}

std::string read_text_file(const fs::path& path) {
  const InputFile file(path);
  if (file.size() > limit::text_mib << 20)
    throw Refusal("{} is larger than {} MiB", path.string(), limit::text_mib);
  std::string text(file.size(), '\0');
  text.resize(file.read(0, std::as_writable_bytes(std::span(text))).size());
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

std::string with_plain_line_ends(const std::string& text) {
  return absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
}

std::vector<std::string> split_lines(const std::string& text) {
  return absl::StrSplit(with_plain_line_ends(text), '\n');
}

std::vector<std::string> read_lines(const fs::path& path) {
  return split_lines(read_text_file(path));
}

}  // namespace weft
