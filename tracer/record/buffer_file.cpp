#include "tracer/record/buffer_file.hpp"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "tracer/format/pages.hpp"
#include "tracer/format/variables.hpp"
#include "tracer/record/notice.hpp"

namespace weft::record {
namespace {

// What mmap answers on a file system without shared mappings, as some of FUSE, 9P and DVS are.
bool refuses_mappings(int error) {
  return error == ENODEV || error == EINVAL || error == ENOSYS || error == EOPNOTSUPP ||
         error == EACCES || error == EPERM;
}

int make_missing_folder(const std::string& folder) {
  try {
    if (access(folder.c_str(), F_OK) != 0) make_folder(folder);
    return 0;
  } catch (const std::system_error& error) {
    return error.code().value();
  }
}

}  // namespace

BufferPlaces::BufferPlaces(const std::optional<std::string>& chosen) {
  if (chosen) folders.push_back(*chosen);
  folders.insert(folders.end(), {"", "/dev/shm"});
  const char* temporary = std::getenv("TMPDIR");
  if (temporary != nullptr && *temporary == '/') folders.emplace_back(temporary);
  folders.emplace_back("/tmp");
}

BufferFile::BufferFile(ProcessFiles& files, BufferPlaces& places, uint64_t stream_id)
    : files_(files),
      places_(places),
      ending_elsewhere_("." + std::to_string(stream_id) + std::string(format::buffer_suffix)) {
  path_elsewhere_.reserve(std::ranges::max(places.folders, {}, &std::string::size).size() +
                          sizeof(FileName) + ending_elsewhere_.size());
}

void BufferFile::create(int thread, uint32_t size) {
  size_ = size;
  thread_ = thread;
  if (exceeds_size_limit(size_)) fail_for_size_limit(path());
  const size_t first = places_.first_usable;
  for (size_t place = first;; ++place) {
    const std::string& folder = places_.folders[place];
    int error = folder.empty() ? 0 : make_missing_folder(folder);
    if (error == 0) error = create_in(folder, mmap);
    if (error == 0) {
      places_.first_usable = place;
      if (place > first && !folder.empty())
        notice("no mappings",
               "the trace folder allows no shared mappings, so the buffers go into " + folder +
                   "; " + variable::tmpdir.name + " chooses another place");
      return;
    }
    if (place + 1 == places_.folders.size() || (folder.empty() && !refuses_mappings(error)))
      fail("cannot make the buffer " + path(), error);
    if (places_.folders[place + 1].empty())
      notice(variable::tmpdir.name, std::string(variable::tmpdir.name) + ": cannot use " + folder +
                                        ": " + std::strerror(error) +
                                        "; the buffers go into the trace folder");
  }
}

int BufferFile::try_create(int thread, uint32_t size) noexcept {
  size_ = size;
  thread_ = thread;
  if (exceeds_size_limit(size_)) return EFBIG;
  return create_in(places_.folders[places_.first_usable], map_directly);
}

void BufferFile::unmap() {
  if (header_ != nullptr) unmap_directly(std::exchange(header_, nullptr), size_);
}

// Outside the trace folder, other users could read what the program does.
int BufferFile::create_in(const std::string& folder, Map map) {
  path_elsewhere_.clear();
  if (!folder.empty())
    path_elsewhere_.append(folder)
        .append("/")
        .append(files_.name_of(thread_, "").text)
        .append(ending_elsewhere_);
  const Descriptor file = folder.empty() ? files_.create(thread_, format::buffer_suffix)
                                         : Descriptor(AT_FDCWD, path_elsewhere_.c_str(),
                                                      O_RDWR | O_CREAT | O_EXCL, 0600);
  if (!file.is_open()) return errno;
  const int error = allocate_and_map(file, map);
  if (error != 0) remove();
  return error;
}

// Returns an errno. A store to a mapping that finds the disk full raises SIGBUS. So every block is
// allocated now, and a file system that would copy on write (btrfs) is asked not to.
int BufferFile::allocate_and_map(const Descriptor& file, Map map) {
  int flags = 0;
  if (ioctl(*file, FS_IOC_GETFLAGS, &flags) == 0) {
    flags |= FS_NOCOW_FL;
    ioctl(*file, FS_IOC_SETFLAGS, &flags);
  }
  int error = EINTR;
  while (error == EINTR) error = posix_fallocate(*file, 0, size_);
  if (error != 0) return error;
  void* mapping = map(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, *file, 0);
  if (mapping == MAP_FAILED) return errno;
  header_ = static_cast<format::BufferHeader*>(mapping);
  return 0;
}

// The stream's random id in its name makes a buffer elsewhere this thread's own.
void BufferFile::remove() {
  if (path_elsewhere_.empty()) {
    files_.remove(thread_, format::buffer_suffix);
  } else {
    unlink(path_elsewhere_.c_str());
  }
}

std::string BufferFile::path() const {
  return path_elsewhere_.empty() ? files_.path_of(thread_, format::buffer_suffix) : path_elsewhere_;
}

}  // namespace weft::record
