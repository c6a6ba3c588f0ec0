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
std::optional<bool> records_now(int32_t pid, const fs::path& stream) {
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  if (!maps && errno != ENOENT) return std::nullopt;
  for (std::string line; std::getline(maps, line);) {
    if (line.ends_with(format::buffer_suffix)) return true;
  }
  return has_open(pid, stream);
}

}  // namespace

bool has_local_pid(std::string_view clock_id, std::string_view pid_space) {
  static const auto [boot, own_space] = [] {
    std::string id;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
    std::error_code error;
    return std::pair(id, fs::read_symlink("/proc/self/ns/pid", error).string());
  }();
  return !boot.empty() && clock_id.starts_with(boot) &&
         (pid_space.empty() || pid_space == own_space);
}

// One that has ended in order since then has written its last chunk, so the files are asked last.
std::optional<bool> was_running(std::optional<int32_t> local_pid,
                                std::span<const StreamIndex* const> streams) {
  const std::optional<bool> records =
      local_pid ? records_now(*local_pid, streams[0]->path) : std::nullopt;
  const auto has_grown = [](const StreamIndex* stream) {
    std::error_code error;
    return fs::file_size(stream->path, error) > stream->file_size && !error;
  };
  return std::ranges::any_of(streams, has_grown) ? true : records;
}

}  // namespace weft
