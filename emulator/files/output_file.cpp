#include "emulator/files/output_file.hpp"

#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <numeric>
#include <utility>

#include "emulator/files/output_target.hpp"
#include "emulator/files/spill_file.hpp"
#include "emulator/text/refusal.hpp"

namespace weft {

OutputFile::Descriptor::~Descriptor() {
  if (number >= 0) close(number);
}

OutputFile::OutputFile(std::filesystem::path path, Access access, Workers& workers)
    : workers_(workers), path_(std::move(path)) {
  if (workers.is_first()) prepare(access);
  std::string draft = draft_ ? draft_->path().string() : "";
  if (!workers.is_alone()) draft = workers.tell(Workers::To::all, draft)[0];
  if (draft.empty()) return;
  file_.number = open(draft.c_str(), O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
  if (file_.number >= 0) return;
  if (workers.is_first()) fail();
  throw Refusal("worker {} cannot write {}: {}. Do all hosts share that folder?", workers.index(),
                path_.string(), std::strerror(errno));
}

void OutputFile::prepare(Access access) {
  const OutputTarget target = OutputTarget::of(path_);
  if (!target.is_stream) {
    draft_.emplace(target.path, Draft::Kind::file);
    return;
  }
  std::signal(SIGPIPE, SIG_IGN);  // A reader that leaves must not keep drafts from being removed.
  // Opened anew, a redirected file would be written from its start, and a socket not at all.
  stream_.number = target.descriptor ? fcntl(*target.descriptor, F_DUPFD_CLOEXEC, 0)
                                     : open(target.path.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC);
  if (stream_.number < 0) fail();
  if (!workers_.is_alone()) {
    draft_.emplace(path_, Draft::Kind::scratch);  // The one folder that all hosts must share.
  } else if (access == Access::random) {
    draft_.emplace(temporary_folder() / path_.filename(), Draft::Kind::scratch);
  }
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
    fcntl(file_.number, F_SETLKW, &range);
  };
  lock(F_WRLCK);
  put(offset, text);
  lock(F_UNLCK);
}

void OutputFile::append(std::string_view text) {
  if (!workers_.is_alone()) return append_shared(text);
  if (waiting_.size() + text.size() < 64 << 10) {
    waiting_ += text;
  } else {
    write_at(size_, text);
  }
  size_ += text.size();
}

void OutputFile::write_at(uint64_t offset, std::string_view text) {
  put(size_ - waiting_.size(), waiting_);
  waiting_.clear();
  put(offset, text);
}

void OutputFile::put(uint64_t offset, std::string_view text) {
  if (file_.number < 0) return put_in_stream(text);
  while (!text.empty()) {
    const ssize_t written =
        pwrite(file_.number, text.data(), text.size(), static_cast<off_t>(offset));
    if (written < 0 && draft_ && stream_.number >= 0)
      throw Refusal("cannot keep {} in {} until it is whole: {}", path_.string(),
                    draft_->path().parent_path().string(), std::strerror(errno));
    if (written < 0) fail();
    offset += written;
    text.remove_prefix(written);
  }
}

void OutputFile::put_in_stream(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(stream_.number, text.data(), text.size());
    if (written < 0) fail();
    text.remove_prefix(written);
  }
}

// It is opened anew, since only then does NFS show what other hosts have written.
void OutputFile::copy_to_stream(const Draft& draft) {
  const Descriptor source{open(draft.path().c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC)};
  if (source.number < 0) fail();
  std::string block(64 << 10, '\0');
  while (const ssize_t size = read(source.number, block.data(), block.size())) {
    if (size < 0) fail();
    put_in_stream(std::string_view(block).substr(0, size));
  }
}

void OutputFile::finish(Descriptor& descriptor) {
  if (descriptor.number >= 0 && close(std::exchange(descriptor.number, -1)) != 0) fail();
}

void OutputFile::seal() {
  write_at(size_, {});
  finish(file_);
  workers_.meet();
  if (draft_ && stream_.number >= 0) {
    copy_to_stream(*draft_);
    draft_.reset();
  }
  finish(stream_);
}

void OutputFile::publish() const {
  if (draft_) draft_->publish();
}

void write_folder(const std::filesystem::path& path,
                  const std::function<void(const std::filesystem::path&)>& fill) {
  const OutputTarget target = OutputTarget::of(path);
  if (target.is_stream) throw Refusal("cannot write {}: {}", path.string(), std::strerror(ENOTDIR));
  const Draft draft(target.path, Draft::Kind::folder);
  try {
    fill(draft.path());
  } catch (const Refusal& refusal) {
    // The draft's name means nothing to the user.
    throw Refusal("{}",
                  absl::StrReplaceAll(refusal.what(), {{draft.path().string(), path.string()}}));
  }
  draft.publish();
}

void write_file(const std::filesystem::path& path, std::string_view text) {
  OutputFile file(path);
  file.append(text);
  file.commit();
}

}  // namespace weft
