#include "emulator/read/weft/liveness.hpp"

#include <algorithm>
#include <fstream>

namespace weft {
namespace {

// Before it has a buffer, it has its first stream open.
bool has_open(int32_t pid, const fs::path& file) {
  std::error_code error;
  for (fs::directory_iterator entry(fmt::format("/proc/{}/fd", pid), error);
       !error && entry != fs::directory_iterator(); entry.increment(error)) {
    std::error_code closed;
    if (fs::read_symlink(*entry, closed).filename() == file.filename() &&
        fs::equivalent(*entry, file, closed))
      return true;
  }
  return false;
}

// A process that records has its buffer mapped, which tells it from a later one with its pid.
std::optional<bool> records_now(int32_t pid, std::string_view clock_id, const fs::path& stream) {
  static const std::string boot = [] {
    std::string id;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
    return id;
  }();
  if (boot.empty() || !clock_id.starts_with(boot)) return std::nullopt;
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  if (!maps && errno != ENOENT) return std::nullopt;
  for (std::string line; std::getline(maps, line);) {
    if (line.ends_with(format::buffer_suffix)) return true;
  }
  return has_open(pid, stream);
}

}  // namespace

// One that has ended in order since then has written its last chunk, so the files are asked last.
std::optional<bool> was_running(int32_t pid, std::string_view clock_id,
                                std::span<const StreamIndex* const> streams) {
  const std::optional<bool> records = records_now(pid, clock_id, streams[0]->path);
  const auto has_grown = [](const StreamIndex* stream) {
    std::error_code error;
    return fs::file_size(stream->path, error) > stream->file_size && !error;
  };
  return std::ranges::any_of(streams, has_grown) ? true : records;
}

}  // namespace weft
