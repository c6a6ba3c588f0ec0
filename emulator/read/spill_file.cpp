#include "emulator/read/spill_file.hpp"

#include <unistd.h>

#include <cstring>

#include "emulator/read/problems.hpp"

namespace weft {

void SpillFile::write(uint64_t offset, std::span<const std::byte> bytes) {
  if (!file_) {
    if (folder_.empty()) folder_ = std::filesystem::temp_directory_path();
    std::string name = folder_ / ".weft-spill-XXXXXX";
    const int made = mkstemp(name.data());
    if (made < 0) throw Refusal("cannot write in {}: {}", folder_.string(), std::strerror(errno));
    unlink(name.c_str());
    file_.reset(fdopen(made, "w+"), std::fclose);
  }
  size_ = std::max(size_, offset + bytes.size());
  check(pwrite(fileno(file_.get()), bytes.data(), bytes.size(), static_cast<off_t>(offset)),
        bytes.size());
}

void SpillFile::read(uint64_t offset, std::span<std::byte> bytes) const {
  check(pread(fileno(file_.get()), bytes.data(), bytes.size(), static_cast<off_t>(offset)),
        bytes.size());
}

void SpillFile::check(ssize_t moved, size_t wanted) const {
  if (moved == static_cast<ssize_t>(wanted)) return;
  throw Refusal("cannot use a temporary file in {}: {}", folder_.string(),
                std::strerror(moved < 0 ? errno : ENOSPC));
}

}  // namespace weft
