#include "emulator/write/paraver/prv_text.hpp"

#include <fmt/chrono.h>
#include <sys/mman.h>
#include <unistd.h>

namespace weft {

constinit const std::array<uint32_t, PrvText::Cursor::group> PrvText::Cursor::digits = [] {
  std::array<uint32_t, group> table{};
  for (uint32_t n = 0; n < group; ++n)
    table[n] = 0x30303030 | n / 1000 | n / 100 % 10 << 8 | n / 10 % 10 << 16 | n % 10 << 24;
  return table;
}();

// Only the pages that are written become resident.
[[gnu::noinline]] char* PrvText::grow(const char* position, size_t bytes) {
  const std::string_view written(room_.get(), position);
  const size_t size = std::bit_ceil(written.size() + bytes);
  auto room = std::make_unique_for_overwrite<char[]>(size);
  written.copy(room.get(), written.size());
  room_ = std::move(room);
  end_ = room_.get() + size;
  return room_.get() + written.size();
}

// Faults of small pages would add a tenth to the time.
void PrvText::make_room(size_t bytes) {
  if (static_cast<size_t>(end_ - room_.get()) >= bytes) return;
  void* pages = grow(room_.get(), bytes);
  size_t size = bytes;
  if (std::align(getpagesize(), 1, pages, size) != nullptr) madvise(pages, size, MADV_HUGEPAGE);
}

std::string prv_header(int64_t date, int64_t duration) {
  return fmt::format("#Paraver ({:%d/%m/%Y at %H:%M}):{:020}_ns", fmt::gmtime(date), duration);
}

}  // namespace weft
