#include "tracer/record/files.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "tracer/record/failure.hpp"

namespace weft::record {
namespace {

// Growing a file past the limit would raise SIGXFSZ, which kills the application.
void check_size_limit(const std::string& path, off_t size) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && static_cast<rlim_t>(size) > limit.rlim_cur) {
    fail("cannot write " + path + " (ulimit -f)", EFBIG);
  }
}

// Keeps clear of 0 to 2, which a program that has closed them expects to get back or to stay dead.
int open_file(const std::string& path, int flags) {
  const int first = open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (first < 0) fail("cannot open " + path);
  if (first > STDERR_FILENO) return first;
  const int moved = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(first);
  if (moved < 0) fail("cannot open " + path, EMFILE);
  return moved;
}

}  // namespace

StreamFile::StreamFile(std::string path, bool stays_open)
    : path_(std::move(path)), stays_open_(stays_open) {}

StreamFile::~StreamFile() { release(); }

// The application may have closed the descriptor and opened a file of its own under that number.
bool StreamFile::owns_descriptor() const {
  struct stat now {};
  return descriptor_ >= 0 && fstat(descriptor_, &now) == 0 && now.st_ino == identity_.st_ino &&
         now.st_dev == identity_.st_dev && now.st_nlink > 0;
}

void StreamFile::release() {
  if (owns_descriptor()) close(descriptor_);
  descriptor_ = -1;
}

void StreamFile::append(Bytes bytes) {
  check_size_limit(path_, size_ + static_cast<off_t>(bytes.size()));
  if (!owns_descriptor()) {
    descriptor_ = open_file(path_, O_WRONLY | (size_ == 0 ? O_CREAT : 0));
    if (fstat(descriptor_, &identity_) != 0) fail("cannot open " + path_);
  }
  const off_t old_size = size_;
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), size_);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail("cannot write " + path_);
    size_ += written;
    bytes = bytes.subspan(written);
  }
  // Starts to write the last stretch out and drops the ones before from the page cache. The trace
  // thus takes no memory from the application, and reuses warm pages, which is cheaper.
  constexpr off_t stretch = 256 << 10, stretches = 4;
  if (const off_t end = size_ / stretch * stretch; end > old_size) {
    const off_t begin = std::max<off_t>(end - stretches * stretch, 0);
    posix_fadvise(descriptor_, begin, end - begin, POSIX_FADV_DONTNEED);
  }
  if (!stays_open_) release();
}

BufferFile::BufferFile(std::string path, uint32_t size) : path_(std::move(path)), size_(size) {
  check_size_limit(path_, size);
  const int file = open_file(path_, O_RDWR | O_CREAT | O_EXCL);
  // A store to a mapping that finds the disk full raises SIGBUS. So every block is allocated now,
  // and a file system that would copy on write (btrfs) is asked not to.
  int flags = 0;
  if (ioctl(file, FS_IOC_GETFLAGS, &flags) == 0) {
    flags |= FS_NOCOW_FL;
    ioctl(file, FS_IOC_SETFLAGS, &flags);
  }
  int error = EINTR;
  while (error == EINTR) error = posix_fallocate(file, 0, size);
  void* mapping = MAP_FAILED;
  if (error == 0) {
    mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    error = errno;
  }
  close(file);
  if (mapping == MAP_FAILED) {
    unlink(path_.c_str());
    fail("cannot make the buffer " + path_, error);
  }
  header_ = static_cast<format::BufferHeader*>(mapping);
}

BufferFile::~BufferFile() { munmap(header_, size_); }

}  // namespace weft::record
