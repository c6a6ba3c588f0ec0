#include "tracer/ledger/pool.hpp"

#include "tracer/format/pages.hpp"

namespace weft::ledger {
namespace {

class Mappings final : public std::pmr::memory_resource {
  void* do_allocate(size_t size, size_t /*alignment*/) override {
    void* pages = record::map_directly(nullptr, size, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    return pages;
  }
  void do_deallocate(void* pages, size_t size, size_t /*alignment*/) override {
    record::unmap_directly(pages, size);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

// Never destroyed: other threads may record until the process is gone.
struct Pool {
  Mappings mappings;
  // Larger blocks are mapped anew each time, and a checkpoint would mostly wait for their pages.
  std::pmr::unsynchronized_pool_resource blocks{{.largest_required_pool_block = 64 << 10},
                                                &mappings};
};
constinit Pool* the_pool = nullptr;

}  // namespace

std::pmr::memory_resource& pool() {
  if (the_pool == nullptr) the_pool = new (Mappings().allocate(sizeof(Pool))) Pool;
  return the_pool->blocks;
}

void abandon_pool() { the_pool = nullptr; }

}  // namespace weft::ledger
