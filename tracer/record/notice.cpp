#include "tracer/record/notice.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>

#include "tracer/record/descriptor.hpp"
#include "tracer/record/launch.hpp"
#include "tracer/record/undisturbed.hpp"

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

}  // namespace

// The name of an abstract socket serves as a lock that needs no writable folder and goes with its
// process. Nothing is ever sent to it.
bool is_first_on_host(size_t topic) {
  Descriptor lock(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!lock.is_open()) return true;
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  std::snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "weft.%zx.%zx",
                std::hash<std::string>{}(this_launch().key), topic);
  if (bind(*lock, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    return errno != EADDRINUSE;
  lock.release();
  return true;
}

namespace {

// A write to a pipe without a reader, or past `ulimit -f`, raises a signal that would kill the
// program. With signals blocked, this takes it back.
void write_to_stderr(const std::string& line) {
  sigset_t earlier, raised;
  sigpending(&earlier);
  if (write(STDERR_FILENO, line.data(), line.size()) >= 0) return;
  if (errno != EPIPE && errno != EFBIG) return;
  const int signal = errno == EPIPE ? SIGPIPE : SIGXFSZ;
  if (sigismember(&earlier, signal) != 0) return;
  sigemptyset(&raised);
  sigaddset(&raised, signal);
  const timespec at_once{};
  sigtimedwait(&raised, nullptr, &at_once);
}

}  // namespace

bool notice(std::string_view topic, const std::string& message) {
  const size_t hash = std::hash<std::string_view>{}(topic) | 1;
  if (!is_first_in_process(hash)) return false;
  const Undisturbed undisturbed;
  if (is_first_on_host(hash)) write_to_stderr("weft: " + message + "\n");
  return true;
}

}  // namespace weft::record
