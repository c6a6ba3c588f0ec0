#include "tracer/record/run_folder.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <set>

#include "tracer/format/checksum.hpp"
#include "tracer/format/layout.hpp"
#include "tracer/record/failure.hpp"
#include "tracer/record/small_file.hpp"

namespace weft::record {
namespace {

std::set<int> list_runs(const std::string& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) fail("cannot read " + folder);
  std::set<int> numbers;
  while (const dirent* entry = readdir(listing.get())) {
    if (const auto number = format::run_number(entry->d_name)) numbers.insert(*number);
  }
  return numbers;
}

std::string run_path(const std::string& folder, int number) {
  char digits[16];
  std::snprintf(digits, sizeof digits, "%03d", number);
  return folder + "/" + std::string(format::run_prefix) + digits;
}

// A run holds an empty marker file for its launch. The first job also asks for its size to agree,
// which makes a chance repeat of a key harmless; the jobs that it spawns do not know that size.
std::string marker(const Launch& launch, bool with_size) {
  const std::string& key = with_size || launch.family.empty() ? launch.key : launch.family;
  return "/.launch-" + std::to_string(format::checksum(bytes_of(key))) +
         (with_size ? "-" + std::to_string(launch.ranks) : "");
}

// False if the file exists.
bool create_file(const std::string& path) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0 && errno != EEXIST) fail("cannot create " + path);
  return file >= 0 && close(file) == 0;
}

// The folder appears with its markers in one step, or not at all if another process was quicker.
void offer_run(const std::string& folder, int number, const Launch& launch) {
  const std::string draft = folder + "/.new." + host_name() + "." + std::to_string(getpid());
  if (mkdir(draft.c_str(), 0777) != 0 && errno != EEXIST) fail("cannot write in " + folder);
  for (const bool with_size : {false, true}) create_file(draft + marker(launch, with_size));
  if (rename(draft.c_str(), run_path(folder, number).c_str()) == 0) return;
  const int error = errno;
  for (const bool with_size : {false, true}) unlink((draft + marker(launch, with_size)).c_str());
  rmdir(draft.c_str());
  if (error != ENOTEMPTY && error != EEXIST && error != ENOTDIR) {
    fail("cannot create " + run_path(folder, number), error);
  }
}

std::string process_name(const Launch& launch) {
  if (launch.rank < 0) return host_name() + ".pid" + std::to_string(getpid());
  return (launch.job > 0 ? "job" + std::to_string(launch.job) + "." : "") + "rank" +
         std::to_string(launch.rank);
}

}  // namespace

std::string make_folder(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string part = path.substr(0, end);
    if (access(part.c_str(), F_OK) != 0 && mkdir(part.c_str(), 0777) != 0 && errno != EEXIST) {
      fail("cannot create " + path);
    }
  }
  char absolute[PATH_MAX];
  if (realpath(path.c_str(), absolute) == nullptr) fail("cannot use " + path);
  return absolute;
}

std::string join_run(const std::string& trace_folder, const Launch& launch) {
  const std::string folder = make_folder(trace_folder);
  std::set<int> runs = list_runs(folder);
  for (int attempt = 0; attempt < 10'000; ++attempt) {
    const int next = runs.empty() ? 1 : *runs.rbegin() + 1;
    // A listing can miss a folder made while it ran; a second one has all those before `next`.
    runs.merge(list_runs(folder));
    for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
      const std::string path = run_path(folder, *run);
      if (access((path + marker(launch, launch.job == 0)).c_str(), F_OK) != 0) continue;
      std::string stem = path + "/" + process_name(launch);
      if (create_file(stream_stem(stem, 0) + std::string(format::stream_suffix))) return stem;
      break;  // This rank was here before, so that run is over.
    }
    offer_run(folder, next, launch);
    runs.insert(next);
  }
  fail("cannot add a run to " + folder, EBUSY);
}

void open_run_to(const std::string& process_stem, const Launch& launch) {
  create_file(process_stem.substr(0, process_stem.rfind('/')) + marker(launch, false));
}

std::string stream_stem(const std::string& process_stem, int thread) {
  return process_stem + ".thread" + std::to_string(thread);
}

}  // namespace weft::record
