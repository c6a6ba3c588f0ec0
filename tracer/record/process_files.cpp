#include "tracer/record/process_files.hpp"

#include <cstdio>

#include "tracer/format/layout.hpp"
#include "tracer/record/small_file.hpp"
#include "tracer/record/undisturbed.hpp"

namespace weft::record {
namespace {

// Processes in containers may have equal host names and pids.
std::string process_name(const Launch& launch, ProcessFiles::Role role) {
  if (role == ProcessFiles::Role::rank)
    return (launch.job > 0 ? "job" + std::to_string(launch.job) + "." : "") + "rank" +
           std::to_string(std::max(launch.rank, 0));
  const std::string name = host_name() + ".pid" + std::to_string(getpid());
  return role == ProcessFiles::Role::alone ? name : name + "." + std::to_string(random_id() >> 32);
}

Suffix suffix_of_segment(uint32_t number) {
  Suffix suffix;
  std::snprintf(suffix.text, sizeof suffix.text, ".%u%.16s", number,
                Suffix(format::segment_suffix).text);
  return suffix;
}

// Not open unless the file starts with this id.
Descriptor open_own_stream(int folder, const FileName& name, uint64_t stream_id) {
  Descriptor file(folder, name.text, O_RDWR);
  if (!file.is_open()) return file;
  format::StreamHeader header;
  if (pread(*file, &header, sizeof header, 0) == sizeof header && header.stream_id == stream_id)
    return file;
  file = {};
  errno = ESTALE;
  return file;
}

}  // namespace

FileName::FileName(const std::string& stem, int thread, std::string_view suffix) {
  std::snprintf(text, sizeof text, "%s.thread%d%.*s", stem.c_str(), thread,
                static_cast<int>(suffix.size()), suffix.data());
}

ProcessFiles::ProcessFiles(std::string trace_folder, Launch launch, Role role)
    : trace_folder_(std::move(trace_folder)), launch_(std::move(launch)), role_(role) {
  join();
}

void ProcessFiles::join() {
  stem_ = process_name(launch_, role_);
  const FileName first(stem_, 0, format::stream_suffix);
  for (turn_ = 0; turn_ < 10'000; ++turn_) {
    std::optional<RunFolder> run = role_ == Role::alone ? make_run(trace_folder_, launch_)
                                                        : find_run(trace_folder_, launch_, turn_);
    if (!run) continue;
    Descriptor claim(*run->descriptor, first.text, O_RDWR | O_CREAT | O_EXCL);
    if (!claim.is_open() && errno == EEXIST) continue;  // This rank was here, so that run is over.
    if (!claim.is_open() || fstat(*run->descriptor, &identity_) != 0)
      fail("cannot create " + run->path + "/" + first.text);
    claim_ = std::move(claim);
    run_ = std::move(*run);
    return;
  }
  fail("cannot add a run to " + trace_folder_, EBUSY);
}

// The program may have closed the descriptor, and opened something else under that number.
int ProcessFiles::find_folder() {
  struct stat now {};
  if (fstat(*run_.descriptor, &now) == 0 && now.st_dev == identity_.st_dev &&
      now.st_ino == identity_.st_ino)
    return *run_.descriptor;
  run_.descriptor.release();
  Descriptor found(AT_FDCWD, run_.path.c_str(), O_PATH | O_DIRECTORY);
  if (!found.is_open() ||
      !open_own_stream(*found, {stem_, 0, format::stream_suffix}, first_stream_id_).is_open())
    return -1;
  run_.descriptor = std::move(found);
  return *run_.descriptor;
}

int ProcessFiles::folder() {
  const int found = find_folder();
  if (found < 0) fail("cannot return to " + run_.path);
  return found;
}

void ProcessFiles::become_rank() {
  const std::lock_guard lock(mutex_);
  if (role_ != Role::helper) return;
  folder();
  const RunFolder old_run = std::move(run_);
  const std::string old_stem = stem_;
  role_ = Role::rank;
  join();
  claim_ = {};
  const auto move = [&](int thread, std::string_view suffix) {
    const FileName from(old_stem, thread, suffix), to(stem_, thread, suffix);
    if (renameat(*old_run.descriptor, from.text, *run_.descriptor, to.text) != 0 && errno != ENOENT)
      fail("cannot rename " + old_run.path + "/" + from.text);
  };
  move(0, format::checkpoints_suffix);
  for (uint32_t number = segments_begin_; number < segments_end_; ++number)
    move(0, suffix_of_segment(number).text);
  for (int thread = 0; thread < threads_; ++thread) {
    move(thread, format::buffer_suffix);
    move(thread, format::stream_suffix);
  }
}

void ProcessFiles::remove_notes() {
  const std::lock_guard lock(mutex_);
  if (role_ == Role::rank && launch_.rank <= 0 && launch_.job == 0)
    record::remove_notes(folder(), launch_, turn_);
}

void ProcessFiles::open_run_to(const Launch& spawned) {
  const std::lock_guard lock(mutex_);
  record::open_run_to(folder(), spawned);
}

Descriptor ProcessFiles::create_stream(int thread, uint64_t stream_id) {
  const std::lock_guard lock(mutex_);
  threads_ = std::max(threads_, thread + 1);
  if (thread == 0) {
    first_stream_id_ = stream_id;
    return std::move(claim_);
  }
  const FileName name(stem_, thread, format::stream_suffix);
  Descriptor file(folder(), name.text, O_RDWR | O_CREAT | O_EXCL);
  if (!file.is_open()) fail("cannot create " + run_.path + "/" + name.text);
  return file;
}

Descriptor ProcessFiles::reopen(int thread, std::string_view suffix, uint64_t stream_id) {
  const std::lock_guard lock(mutex_);
  const int run = find_folder();
  if (run < 0) return {};
  return open_own_stream(run, name_of(thread, suffix), stream_id);
}

Descriptor ProcessFiles::create(int thread, std::string_view suffix) {
  const std::lock_guard lock(mutex_);
  const int run = find_folder();
  if (run < 0) return {};
  return {run, name_of(thread, suffix).text, O_RDWR | O_CREAT | O_EXCL};
}

void ProcessFiles::remove(int thread, std::string_view suffix) {
  const std::lock_guard lock(mutex_);
  unlinkat(find_folder(), name_of(thread, suffix).text, 0);
}

Suffix ProcessFiles::add_segment(uint32_t number) {
  const std::lock_guard lock(mutex_);
  segments_end_ = number + 1;
  return suffix_of_segment(number);
}

void ProcessFiles::remove_segment(uint32_t number) {
  const std::lock_guard lock(mutex_);
  segments_begin_ = number + 1;
  remove(0, suffix_of_segment(number).text);
}

Descriptor ProcessFiles::open_beside_run(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const std::string path = "../" + name;
  const int run = find_folder();
  Descriptor found(run, path.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW);
  if (found.is_open() || (mkdirat(run, path.c_str(), 0777) != 0 && errno != EEXIST)) return found;
  return {run, path.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW};
}

FileName ProcessFiles::name_of(int thread, std::string_view suffix) {
  const std::lock_guard lock(mutex_);
  return {stem_, thread, suffix};
}

std::string ProcessFiles::path_of(int thread, std::string_view suffix) {
  const KeptErrno kept;
  const std::lock_guard lock(mutex_);
  return run_.path + "/" + FileName(stem_, thread, suffix).text;
}

}  // namespace weft::record
