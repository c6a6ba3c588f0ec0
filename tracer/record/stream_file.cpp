#include "tracer/record/stream_file.hpp"

#include <algorithm>

#include "tracer/format/checksum.hpp"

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
  fail_if(adopt(files.create_stream(thread, stream_id)));
}

int StreamFile::try_create(const format::Magic& magic, Bytes padding) noexcept {
  error_ = adopt(files_.create(thread_, suffix_.text));
  format::StreamHeader header{.magic = magic, .stream_id = stream_id_};
  header.checksum = format::header_checksum(header);
  return try_append({std::as_bytes(std::span(&header, 1)), padding});
}

void StreamFile::fail_if(int error) const {
  if (error == 0) return;
  const std::string path = files_.path_of(thread_, suffix_.text);
  if (error == EFBIG) fail_for_size_limit(path);
  fail("cannot write " + path, error);
}

int StreamFile::adopt(Descriptor descriptor) {
  if (!descriptor.is_open() || lseek(*descriptor, mark_of(stream_id_), SEEK_SET) < 0) return errno;
  descriptor_.release();
  descriptor_ = std::move(descriptor);
  return 0;
}

// The application may have closed the descriptor and opened a file of its own under that number.
bool StreamFile::owns_descriptor() const {
  return descriptor_.is_open() && lseek(*descriptor_, 0, SEEK_CUR) == mark_of(stream_id_);
}

void StreamFile::release() {
  if (!owns_descriptor()) descriptor_.release();
  descriptor_ = {};
}

int StreamFile::reopen_if_lost() {
  if (error_ == 0 && !owns_descriptor())
    error_ = adopt(files_.reopen(thread_, suffix_.text, stream_id_));
  return error_;
}

int StreamFile::write(off_t offset, Bytes bytes) {
  if (exceeds_size_limit(offset + std::ssize(bytes))) return EFBIG;
  while (!bytes.empty()) {
    const ssize_t written = pwrite(*descriptor_, bytes.data(), bytes.size(), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return errno;
    offset += written;
    size_ = std::max(size_, offset);
    bytes = bytes.subspan(written);
  }
  return 0;
}

void StreamFile::append(std::initializer_list<Bytes> parts) { fail_if(try_append(parts)); }

int StreamFile::try_overwrite(off_t offset, Bytes bytes) noexcept {
  if (reopen_if_lost() == 0) error_ = write(offset, bytes);
  return error_;
}

int StreamFile::try_append(std::initializer_list<Bytes> parts) noexcept {
  reopen_if_lost();
  const off_t old_size = size_;
  for (const Bytes part : parts) {
    if (error_ == 0) error_ = write(size_, part);
  }
  if (error_ != 0) return error_;
  // Starts to write the last stretch out and drops the ones before from the page cache. The trace
  // thus takes no memory from the application, and reuses warm pages, which is cheaper.
  constexpr off_t stretch = 256 << 10, stretches = 4;
  // A small segment is most likely removed before the kernel would write it.
  const bool may_stay =
      size_ < (4 << 20) && std::string_view(suffix_.text).ends_with(format::segment_suffix);
  if (const off_t end = size_ / stretch * stretch; end > old_size && !may_stay) {
    const off_t begin = std::max<off_t>(end - stretches * stretch, 0);
    posix_fadvise(*descriptor_, begin, end - begin, POSIX_FADV_DONTNEED);
  }
  // A removed trace must not go on filling the disk unseen.
  constexpr off_t between_checks = 256 << 20;
  if (size_ / between_checks > old_size / between_checks && is_removed()) error_ = ENOENT;
  if (thread_ >= streams_that_stay_open) release();
  return error_;
}

bool StreamFile::is_removed() const {
  struct stat status {};
  return owns_descriptor() && fstat(*descriptor_, &status) == 0 && status.st_nlink == 0;
}

void StreamFile::check_presence() { fail_if(is_removed() ? ENOENT : 0); }

}  // namespace weft::record
