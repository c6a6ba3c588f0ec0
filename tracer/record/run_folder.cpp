#include "tracer/record/run_folder.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdio>
#include <memory>
#include <set>

#include "tracer/format/checksum.hpp"
#include "tracer/format/layout.hpp"

namespace weft::record {
namespace {

using Runs = std::set<int, std::greater<>>;  // The newest first.

Runs list_runs(const std::string& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing && errno == ENOENT) return {};
  if (!listing) fail("cannot read " + folder);
  Runs numbers;
  while (const dirent* entry = readdir(listing.get())) {
    if (const auto number = format::run_number(entry->d_name)) numbers.insert(*number);
  }
  return numbers;
}

std::string run_name(int number) {
  char digits[16];
  std::snprintf(digits, sizeof digits, "%03d", number);
  return std::string(format::run_prefix) + digits;
}

// A run holds an empty marker file for its launch. The first job also asks for its size to agree,
// which makes a chance repeat of a key harmless; the jobs that it spawns do not know that size.
std::string marker(const Launch& launch, bool with_size) {
  if (!with_size) return ".launch-" + launch.family_id();
  return ".launch-" + std::to_string(format::checksum(bytes_of(launch.key))) + "-" +
         std::to_string(launch.ranks);
}

std::string note_path(const std::string& folder, const Launch& launch, int turn) {
  return folder + "/" + marker(launch, launch.job == 0) + "." + std::to_string(turn);
}

RunFolder open_folder(const std::string& path) {
  return {path, Descriptor(AT_FDCWD, path.c_str(), O_PATH | O_DIRECTORY)};
}

// None unless it is there and belongs to the launch.
std::optional<RunFolder> open_run(const std::string& path, const Launch& launch) {
  RunFolder run = open_folder(path);
  if (!run.descriptor.is_open() && errno != ENOENT && errno != ENOTDIR && errno != EACCES)
    fail("cannot open " + path);
  if (!run.descriptor.is_open() ||
      faccessat(*run.descriptor, marker(launch, launch.job == 0).c_str(), F_OK, 0) != 0)
    return std::nullopt;
  return run;
}

RunFolder add_run(const std::string& folder, const Runs& runs, const Launch& launch) {
  for (int number = runs.empty() ? 1 : *runs.begin() + 1;; ++number) {
    const std::string path = folder + "/" + run_name(number);
    if (mkdir(path.c_str(), 0777) != 0) {
      if (errno == EEXIST) continue;  // Another launch was quicker.
      fail("cannot create " + path);
    }
    RunFolder run = open_folder(path);
    if (!run.descriptor.is_open()) fail("cannot open " + path);
    open_run_to(*run.descriptor, launch);
    return run;
  }
}

// A process may start after the note has been removed, so the newest run is asked first.
RunFolder choose_run(const std::string& folder, const Launch& launch, int turn) {
  const Runs runs = list_runs(folder);
  if (turn == 0 && !runs.empty()) {
    if (auto newest = open_run(folder + "/" + run_name(*runs.begin()), launch))
      return std::move(*newest);
  }
  return add_run(folder, runs, launch);
}

// None if another process has created the note first.
std::optional<RunFolder> write_note(const std::string& folder, const Launch& launch, int turn) {
  const std::string path = note_path(folder, launch, turn);
  Descriptor note(AT_FDCWD, path.c_str(), O_WRONLY | O_CREAT | O_EXCL);
  if (!note.is_open() && errno == ENOENT) {
    make_folder(folder);
    note = Descriptor(AT_FDCWD, path.c_str(), O_WRONLY | O_CREAT | O_EXCL);
  }
  if (!note.is_open() && errno == EEXIST) return std::nullopt;
  if (!note.is_open()) fail("cannot write in " + folder);
  try {
    RunFolder run = choose_run(folder, launch, turn);
    const std::string name = run.path.substr(folder.size() + 1);
    if (exceeds_size_limit(std::ssize(name))) fail_for_size_limit(path);
    if (write(*note, name.data(), name.size()) != std::ssize(name)) fail("cannot write " + path);
    return run;
  } catch (...) {
    unlink(path.c_str());  // Nobody is to wait for it.
    throw;
  }
}

// The job that spawned this one has made the run, which is seldom far from the newest.
std::optional<RunFolder> find_spawners_run(const std::string& folder, const Launch& launch) {
  for (const int number : list_runs(folder)) {
    if (auto run = open_run(folder + "/" + run_name(number), launch)) return run;
  }
  return std::nullopt;
}

// Signals are blocked here, so a long pause looks for those that ask the process to end.
void pause_for_note(useconds_t pause, const std::string& path) {
  constexpr useconds_t slice = 100'000;
  for (; pause > slice; pause -= slice) {
    usleep(slice);
    sigset_t pending;
    sigpending(&pending);
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
      if (sigismember(&pending, signal) != 0) fail("cannot wait for " + path, EINTR);
    }
  }
  usleep(pause);
}

}  // namespace

void make_folder(const std::string& path) {
  if (mkdir(path.c_str(), 0777) == 0 || errno == EEXIST) return;
  const size_t parent = path.find_last_of('/', path.find_last_not_of('/'));
  if (errno != ENOENT || parent == 0 || parent == std::string::npos) fail("cannot create " + path);
  make_folder(path.substr(0, parent));
  if (mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) fail("cannot create " + path);
}

RunFolder make_run(const std::string& trace_folder, const Launch& launch) {
  const Runs runs = list_runs(trace_folder);
  if (runs.empty()) make_folder(trace_folder);
  return add_run(trace_folder, runs, launch);
}

std::optional<RunFolder> find_run(const std::string& trace_folder, const Launch& launch, int turn) {
  if (launch.job > 0 && turn == 0) {
    if (auto run = find_spawners_run(trace_folder, launch)) return run;
  }
  const std::string path = note_path(trace_folder, launch, turn);
  // A note that stays empty for twenty seconds is that of a process which died while it wrote.
  for (useconds_t pause = 4'000; pause < 20'000'000; pause *= 4) {
    // Opened anew each time: only that makes NFS show another host's write.
    if (const Descriptor note(AT_FDCWD, path.c_str(), O_RDONLY); note.is_open()) {
      char name[32] = {};
      if (read(*note, name, sizeof name - 1) > 0)
        return format::run_number(name) ? open_run(trace_folder + "/" + name, launch)
                                        : std::nullopt;
    } else if (auto run = write_note(trace_folder, launch, turn)) {
      return run;
    }
    pause_for_note(pause, path);
  }
  return std::nullopt;
}

void remove_notes(int run_folder, const Launch& launch, int last_turn) {
  for (int turn = 0; turn <= last_turn; ++turn)
    unlinkat(run_folder, note_path("..", launch, turn).c_str(), 0);
}

void open_run_to(int run_folder, const Launch& launch) {
  for (const bool with_size : {false, true}) {
    const std::string name = marker(launch, with_size);
    if (!Descriptor(run_folder, name.c_str(), O_WRONLY | O_CREAT).is_open())
      fail("cannot create " + name + " in the run's folder");
  }
}

}  // namespace weft::record
