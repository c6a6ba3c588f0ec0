#include "emulator/write/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include "emulator/read/problems.hpp"

namespace weft {

OutputFile::OutputFile(std::filesystem::path path)
    : path_(std::move(path)),
      draft_(path_.parent_path() /
             fmt::format(".{}.{}.part", path_.filename().string(), getpid())) {
  std::error_code error;
  if (path_.has_parent_path()) std::filesystem::create_directories(path_.parent_path(), error);
  if (error) throw Refusal("cannot create {}: {}", path_.parent_path().string(), error.message());
  descriptor_ = open(draft_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail();
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  unlink(draft_.c_str());
}

void OutputFile::fail() const {
  throw Refusal("cannot write {}: {}", path_.string(), std::strerror(errno));
}

void OutputFile::append(std::string_view text) {
  write_at(size_, text);
  size_ += text.size();
}

void OutputFile::write_at(uint64_t offset, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written =
        pwrite(descriptor_, text.data(), text.size(), static_cast<off_t>(offset));
    if (written < 0) fail();
    offset += written;
    text.remove_prefix(written);
  }
}

void OutputFile::commit() {
  if (close(std::exchange(descriptor_, -1)) != 0 || rename(draft_.c_str(), path_.c_str()) != 0)
    fail();
}

void write_file(const std::filesystem::path& path, std::string_view text) {
  OutputFile file(path);
  file.append(text);
  file.commit();
}

}  // namespace weft
