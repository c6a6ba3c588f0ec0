// A large object of one thread, in a mapping of its own.
#pragma once

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

namespace weft::record {

// MPIs patch the C library's mmap and munmap, with code that is not safe in a signal handler and
// that stays behind when they are unloaded.
inline void* map_directly(void* address, size_t size, int access, int flags, int file,
                          off_t offset) noexcept {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives an integer.
  return reinterpret_cast<void*>(syscall(SYS_mmap, address, size, access, flags, file, offset));
}
inline void unmap_directly(void* address, size_t size) { syscall(SYS_munmap, address, size); }

// It starts as zeros, and only the pages in use are resident. Unlike malloc, this is safe in a
// signal handler and gives a thread no arena. Null if there is no memory.
template <class Object>
Object* map_pages() {
  void* pages = map_directly(nullptr, sizeof(Object), PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return pages != MAP_FAILED ? static_cast<Object*>(pages) : nullptr;
}

template <class Object>
void unmap_pages(Object*& object) {
  if (object != nullptr) unmap_directly(std::exchange(object, nullptr), sizeof(Object));
}

}  // namespace weft::record
