#include "emulator/files/output_target.hpp"

#include <absl/strings/numbers.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "emulator/files/input_file.hpp"
#include "emulator/text/refusal.hpp"

namespace weft {
namespace {

std::optional<int> own_descriptor(const fs::path& path) {
  int number = 0;
  std::error_code error;
  if (absl::SimpleAtoi(path.filename().string(), &number) &&
      fs::equivalent(fs::absolute(path).parent_path(), "/proc/self/fd", error))
    return number;
  return std::nullopt;
}

// fs::weakly_canonical would stop at a dangling link. Nothing if the links form a loop.
std::optional<fs::path> without_links(fs::path path) {
  constexpr int max_links = 40;  // As in Linux.
  for (int links = 0; links <= max_links; ++links) {
    fs::path next;
    bool has_link = false;
    for (const fs::path& part : path) {
      if (part.empty() || part == ".") continue;
      // Without a link so far, ".." just undoes the last part, even one that does not exist.
      if (part == ".." && !has_link && next.has_filename() && next.filename() != "..") {
        next = next.parent_path();
        continue;
      }
      next /= part;
      std::error_code error;
      if (has_link || !fs::is_symlink(next, error)) continue;
      if (own_descriptor(next) && !fs::is_directory(next, error)) continue;
      next = next.parent_path() / fs::read_symlink(next);
      has_link = true;
    }
    if (!has_link) return next.empty() ? "." : next;
    path = next;
  }
  return std::nullopt;
}

}  // namespace

OutputTarget OutputTarget::of(const fs::path& named) {
  // The kernel goes first, so that a link which it forbids (fs.protected_symlinks) stays forbidden.
  std::error_code error;
  const fs::file_status status = fs::status(named, error);
  if (error && error != std::errc::no_such_file_or_directory)
    throw Refusal("cannot write {}: {}", named.string(), error.message());
  const std::optional<fs::path> path = without_links(named);
  if (!path) throw Refusal("cannot write {}: {}", named.string(), std::strerror(ELOOP));
  if (const std::optional<int> descriptor = own_descriptor(*path)) return {*path, true, descriptor};
  if (fs::is_other(status)) return {named, true};
  if (fs::is_other(fs::status(*path, error))) return {*path, true};
  return {*path};
}

bool is_standard_output(const fs::path& path) {
  struct stat named {};
  struct stat standard {};
  return stat(path.c_str(), &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
         named.st_dev == standard.st_dev && named.st_ino == standard.st_ino;
}

void remove_stale_output(const fs::path& path) {
  std::error_code error;
  if (fs::is_regular_file(path, error)) fs::remove(path);
}

}  // namespace weft
