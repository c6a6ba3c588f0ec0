#include "emulator/write/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <numeric>
#include <utility>

#include "emulator/read/problems.hpp"

namespace weft {

OutputFile::OutputFile(std::filesystem::path path, Workers& workers)
    : workers_(workers), path_(std::move(path)) {
  if (workers.is_first()) {
    std::error_code error;
    if (path_.has_parent_path()) std::filesystem::create_directories(path_.parent_path(), error);
    if (error) throw Refusal("cannot create {}: {}", path_.parent_path().string(), error.message());
    descriptor_ = open(draft_.emplace(path_).path().c_str(),
                       O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor_ < 0) fail();
  }
  if (workers.is_alone()) return;
  const std::string name =
      workers.tell(Workers::To::all, draft_ ? draft_->path().filename().string() : "")[0];
  if (!draft_ && (descriptor_ = open((path_.parent_path() / name).c_str(),
                                     O_WRONLY | O_NOFOLLOW | O_CLOEXEC)) < 0)
    throw Refusal("worker {} cannot write {}: {}. Do all hosts share that folder?", workers.index(),
                  path_.string(), std::strerror(errno));
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void OutputFile::fail() const {
  throw Refusal("cannot write {}: {}", path_.string(), std::strerror(errno));
}

// An NFS client may write whole pages, and so over a neighbour's bytes, unless it holds a lock on a
// range. File systems without locks need none.
void OutputFile::append_shared(std::string_view text) {
  const std::vector<size_t> sizes = workers_.all(text.size());
  const uint64_t offset = std::reduce(sizes.begin(), sizes.begin() + workers_.index(), size_);
  size_ = std::reduce(sizes.begin(), sizes.end(), size_);
  if (text.empty()) return;
  const auto lock = [&](int16_t type) {
    const struct flock range { type, SEEK_SET, static_cast<off_t>(offset), std::ssize(text) };
    fcntl(descriptor_, F_SETLKW, &range);
  };
  lock(F_WRLCK);
  put(offset, text);
  lock(F_UNLCK);
}

void OutputFile::append(std::string_view text) {
  if (!workers_.is_alone()) return append_shared(text);
  size_ += text.size();
  if (waiting_.size() + text.size() < 64 << 10) return void(waiting_ += text);
  put(size_ - text.size() - waiting_.size(), waiting_);
  waiting_.clear();
  put(size_ - text.size(), text);
}

void OutputFile::write_at(uint64_t offset, std::string_view text) {
  put(size_ - waiting_.size(), waiting_);
  waiting_.clear();
  put(offset, text);
}

void OutputFile::put(uint64_t offset, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written =
        pwrite(descriptor_, text.data(), text.size(), static_cast<off_t>(offset));
    if (written < 0) fail();
    offset += written;
    text.remove_prefix(written);
  }
}

void OutputFile::commit() {
  write_at(size_, {});
  if (close(std::exchange(descriptor_, -1)) != 0) fail();
  workers_.meet();
  if (draft_) draft_->publish();
}

void write_folder(const std::filesystem::path& path,
                  const std::function<void(const std::filesystem::path&)>& fill) {
  const Draft draft(path);
  std::filesystem::create_directories(draft.path());
  fill(draft.path());
  draft.publish();
}

void write_file(const std::filesystem::path& path, std::string_view text) {
  OutputFile file(path);
  file.append(text);
  file.commit();
}

}  // namespace weft
