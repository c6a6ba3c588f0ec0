#include "emulator/files/spilled_pages.hpp"

#include <algorithm>
#include <cstring>

namespace weft {
namespace {

constexpr size_t page_bytes = 4096, max_pages = 256;

}  // namespace

SpilledPages::Page& SpilledPages::load(uint64_t number) const {
  // Each lap starts at a scattered slot, or two readers at a fixed distance could always collide.
  const size_t slot = (number + (number / max_pages * 0x9e3779b97f4a7c15 >> 56)) % max_pages;
  if (slot >= pages_.size()) pages_.resize(slot + 1);
  Page& page = pages_[slot];
  if (page.number == number) return page;
  if (page.is_changed) file_.write(page.number * page_bytes, page.bytes);
  page.number = number;
  page.is_changed = false;
  page.bytes.assign(page_bytes, {});
  if (number * page_bytes < file_.size()) file_.read(number * page_bytes, page.bytes);
  return page;
}

void SpilledPages::read(uint64_t offset, void* bytes, size_t size) const {
  for (size_t done = 0, part = 0; done < size; done += part, offset += part) {
    part = std::min<size_t>(size - done, page_bytes - offset % page_bytes);
    const Page& page = load(offset / page_bytes);
    std::memcpy(static_cast<char*>(bytes) + done, &page.bytes[offset % page_bytes], part);
  }
}

void SpilledPages::write(uint64_t offset, const void* bytes, size_t size) {
  size_ = std::max(size_, offset + size);
  for (size_t done = 0, part = 0; done < size; done += part, offset += part) {
    part = std::min<size_t>(size - done, page_bytes - offset % page_bytes);
    Page& page = load(offset / page_bytes);
    page.is_changed = true;
    std::memcpy(&page.bytes[offset % page_bytes], static_cast<const char*>(bytes) + done, part);
  }
}

}  // namespace weft
