#include "emulator/write/drafts.hpp"

#include <unistd.h>

#include <csignal>
#include <mutex>
#include <set>
#include <thread>

#include "emulator/read/problems.hpp"

namespace weft {
namespace {

struct Drafts {
  std::mutex mutex;
  std::set<const Draft*> all;
};

// Never destroyed, as a signal may come during the exit.
Drafts& drafts() {
  static auto* const open = new Drafts;
  return *open;
}

void remove_draft(const Draft* draft) {
  std::error_code ignored;
  std::filesystem::remove_all(draft->path(), ignored);
}

}  // namespace

Draft::Draft(const std::filesystem::path& final_path)
    : final_path_(final_path),
      path_(final_path.parent_path() /
            fmt::format(".{}.{}.part", final_path.filename().string(), getpid())) {
  const std::lock_guard lock(drafts().mutex);
  drafts().all.insert(this);
}

Draft::~Draft() {
  const std::lock_guard lock(drafts().mutex);
  remove_draft(this);
  drafts().all.erase(this);
}

// Not while an interrupt is removing its content.
void Draft::publish() const {
  const std::lock_guard lock(drafts().mutex);
  if (rename(path_.c_str(), final_path_.c_str()) != 0)
    throw Refusal("cannot write {}: {}", final_path_.string(), std::strerror(errno));
}

void remove_drafts_on_interrupt() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN)
      sigaddset(&signals, number);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals] {
    int number = 0;
    sigwait(&signals, &number);
    const std::lock_guard lock(drafts().mutex);
    for (const Draft* draft : drafts().all) remove_draft(draft);
    std::signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(number);
  }).detach();
}

}  // namespace weft
