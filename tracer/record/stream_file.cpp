#include "tracer/record/stream_file.hpp"

#include <algorithm>

#include "tracer/format/layout.hpp"

namespace weft::record {
namespace {

// Descriptors are the application's resource, so only a few streams keep one between writes.
constexpr int streams_that_stay_open = 8;

// Writes name their offsets, so the descriptor's own position is free to serve as a mark. Reading
// it back, unlike fstat, asks no file server. Every file system allows positions below 2 GiB.
off_t mark_of(uint64_t stream_id) { return static_cast<off_t>(stream_id >> 34 | 1 << 30); }

}  // namespace

StreamFile::StreamFile(ProcessFiles& files, int thread, uint64_t stream_id)
    : files_(files), thread_(thread), stream_id_(stream_id) {
  adopt(files.create_stream(thread, stream_id));
}

std::string StreamFile::path() const { return files_.path_of(thread_, format::stream_suffix); }

void StreamFile::adopt(Descriptor descriptor) {
  if (lseek(*descriptor, mark_of(stream_id_), SEEK_SET) < 0) fail("cannot seek in " + path());
  descriptor_.release();
  descriptor_ = std::move(descriptor);
}

// The application may have closed the descriptor and opened a file of its own under that number.
bool StreamFile::owns_descriptor() const {
  return descriptor_.is_open() && lseek(*descriptor_, 0, SEEK_CUR) == mark_of(stream_id_);
}

void StreamFile::release() {
  if (!owns_descriptor()) descriptor_.release();
  descriptor_ = {};
}

void StreamFile::write(Bytes bytes) {
  if (exceeds_size_limit(size_ + std::ssize(bytes))) fail_for_size_limit(path());
  while (!bytes.empty()) {
    const ssize_t written = pwrite(*descriptor_, bytes.data(), bytes.size(), size_);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail("cannot write " + path());
    size_ += written;
    bytes = bytes.subspan(written);
  }
}

void StreamFile::append(std::initializer_list<Bytes> parts) {
  if (!owns_descriptor()) adopt(files_.open_stream(thread_, stream_id_));
  const off_t old_size = size_;
  for (const Bytes part : parts) write(part);
  // Starts to write the last stretch out and drops the ones before from the page cache. The trace
  // thus takes no memory from the application, and reuses warm pages, which is cheaper.
  constexpr off_t stretch = 256 << 10, stretches = 4;
  if (const off_t end = size_ / stretch * stretch; end > old_size) {
    const off_t begin = std::max<off_t>(end - stretches * stretch, 0);
    posix_fadvise(*descriptor_, begin, end - begin, POSIX_FADV_DONTNEED);
  }
  // A removed trace must not go on filling the disk unseen.
  constexpr off_t between_checks = 256 << 20;
  if (size_ / between_checks > old_size / between_checks) check_presence();
  if (thread_ >= streams_that_stay_open) release();
}

void StreamFile::check_presence() {
  struct stat status {};
  if (owns_descriptor() && fstat(*descriptor_, &status) == 0 && status.st_nlink == 0)
    fail("cannot write " + path(), ENOENT);
}

}  // namespace weft::record
