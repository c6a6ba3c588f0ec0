// A large object of one thread, in a mapping of its own.
#pragma once

#include <sys/mman.h>

#include <utility>

namespace weft::record {

// It starts as zeros, and only the pages in use are resident. Unlike malloc, this is safe in a
// signal handler and gives a thread no arena. Null if there is no memory.
template <class Object>
Object* map_pages() {
  void* pages = mmap(nullptr, sizeof(Object), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return pages != MAP_FAILED ? static_cast<Object*>(pages) : nullptr;
}

template <class Object>
void unmap_pages(Object*& object) {
  if (object != nullptr) munmap(std::exchange(object, nullptr), sizeof(Object));
}

}  // namespace weft::record
