#include "tracer/record/notice.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>

#include "tracer/record/launch.hpp"

namespace weft::record {
namespace {

bool is_first_in_process(size_t topic) {
  static std::array<std::atomic<size_t>, 64> said;
  for (auto& slot : said) {
    size_t found = 0;
    if (slot.compare_exchange_strong(found, topic)) return true;
    if (found == topic) return false;
  }
  return false;
}

// The name of an abstract socket serves as a lock that needs no writable folder and goes with its
// process. Nothing is ever sent to it.
bool is_first_on_host(size_t topic) {
  const int lock = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (lock < 0) return true;
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  std::snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "weft.%zx.%zx",
                std::hash<std::string>{}(this_launch().key), topic);
  if (bind(lock, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0) return true;
  const bool taken = errno == EADDRINUSE;
  close(lock);
  return !taken;
}

}  // namespace

bool notice(std::string_view topic, const std::string& message) {
  const size_t hash = std::hash<std::string_view>{}(topic) | 1;
  if (!is_first_in_process(hash)) return false;
  if (!is_first_on_host(hash)) return true;
  const std::string line = "weft: " + message + "\n";
  // Nothing more can be done for a user whose stderr fails.
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
  return true;
}

}  // namespace weft::record
