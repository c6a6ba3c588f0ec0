#include "emulator/files/drafts.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <mutex>
#include <random>
#include <set>
#include <thread>

#include "emulator/text/refusal.hpp"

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

// A pid would not do, as containers and hosts that share a folder have the same ones.
std::string draft_name(const std::filesystem::path& final_path) {
  constexpr size_t longest_stem = 100;  // Leaves room below NAME_MAX.
  std::string stem = final_path.filename();
  if (stem.size() > longest_stem) stem = "weft";
  std::random_device random;
  return fmt::format(".{}.{:08x}{:08x}.part", stem, random(), random());
}

// Fails if the name is taken. Others get no more rights than they have to what it will replace.
bool make_exclusively(const std::filesystem::path& path, const std::filesystem::path& final_path,
                      Draft::Kind kind) {
  mode_t mode = kind == Draft::Kind::folder ? 0777 : 0666;
  struct stat old {};
  if (kind == Draft::Kind::scratch) {
    mode &= S_IRWXU;
  } else if (stat(final_path.c_str(), &old) == 0) {
    mode &= old.st_mode | S_IRWXU;
  }
  if (kind == Draft::Kind::folder) return mkdir(path.c_str(), mode) == 0;
  const int made = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  return made >= 0 && close(made) == 0;
}

// As far as the user and the file system allow.
void copy_permissions(const std::filesystem::path& from, const std::filesystem::path& to) {
  struct stat old {};
  if (stat(from.c_str(), &old) != 0) return;
  const bool keeps_group =
      lchown(to.c_str(), old.st_uid, old.st_gid) == 0 || lchown(to.c_str(), -1, old.st_gid) == 0;
  mode_t mode = old.st_mode & (S_ISDIR(old.st_mode) ? ALLPERMS : ACCESSPERMS);
  // Another group gets only what everybody had.
  if (!keeps_group) mode &= ~S_IRWXG | (mode & S_IRWXO) << 3;
  chmod(to.c_str(), mode);
}

}  // namespace

Draft::Draft(const std::filesystem::path& final_path, Kind kind)
    : final_path_(final_path), path_(final_path.parent_path() / draft_name(final_path)) {
  const std::lock_guard lock(drafts().mutex);
  std::error_code error;
  if (path_.has_parent_path()) std::filesystem::create_directories(path_.parent_path(), error);
  if (error) throw Refusal("cannot create {}: {}", path_.parent_path().string(), error.message());
  if (!make_exclusively(path_, final_path_, kind))
    throw Refusal("cannot write {}: {}", final_path_.string(), std::strerror(errno));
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
  copy_permissions(final_path_, path_);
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
