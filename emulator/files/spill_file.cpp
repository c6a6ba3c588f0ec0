#include "emulator/files/spill_file.hpp"

#include <unistd.h>

#include <cstring>

#include "emulator/text/refusal.hpp"

namespace weft {

void SpillFile::write(uint64_t offset, std::span<const std::byte> bytes) {
  if (!file_) {
    if (folder_.empty()) folder_ = temporary_folder();
    std::string name = folder_ / ".weft-spill-XXXXXX";
    const int made = mkstemp(name.data());
    if (made < 0) fail(errno);
    unlink(name.c_str());
    file_.reset(fdopen(made, "w+"), std::fclose);
  }
  size_ = std::max(size_, offset + bytes.size());
  // After a short write, only the next one tells why.
  while (!bytes.empty()) {
    const ssize_t written =
        pwrite(fileno(file_.get()), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0) fail(errno);
    offset += written;
    bytes = bytes.subspan(written);
  }
}

void SpillFile::read(uint64_t offset, std::span<std::byte> bytes) const {
  const ssize_t got =
      pread(fileno(file_.get()), bytes.data(), bytes.size(), static_cast<off_t>(offset));
  if (got != std::ssize(bytes)) fail(got < 0 ? errno : EIO);
}

void SpillFile::fail(int error) const {
  throw Refusal("cannot use a temporary file in {}: {}", folder_.string(), std::strerror(error));
}

}  // namespace weft
