// Bytes and arrays of any size, of which only the pages in recent use are in memory.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "emulator/files/spill_file.hpp"
#include "emulator/files/varint.hpp"

namespace weft {

// What was never written is zero. The first MiB needs no file. Even reading is for one thread.
class SpilledPages {
 public:
  void read(uint64_t offset, void* bytes, size_t size) const;
  void write(uint64_t offset, const void* bytes, size_t size);
  uint64_t size() const { return size_; }

  void append_varints(auto... numbers) {
    char bytes[sizeof...(numbers) * max_varint_bytes], *end = bytes;
    ((end = put_varint(end, numbers)), ...);
    write(size_, bytes, end - bytes);
  }
  // Moves the offset past them.
  template <size_t count>
  std::array<uint64_t, count> read_varints(uint64_t& offset) const {
    char bytes[count * max_varint_bytes];
    read(offset, bytes, sizeof bytes);
    std::array<uint64_t, count> numbers;
    const char* at = bytes;
    for (uint64_t& number : numbers) number = take_varint(at);
    offset += at - bytes;
    return numbers;
  }

 private:
  struct Page {
    uint64_t number = UINT64_MAX;
    bool is_changed = false;
    std::vector<std::byte> bytes;
  };
  Page& load(uint64_t number) const;

  mutable SpillFile file_;
  mutable std::vector<Page> pages_;
  uint64_t size_ = 0;
};

template <class Item>
requires std::is_trivially_copyable_v<Item>
class SpilledArray {
 public:
  Item operator[](uint64_t index) const {
    Item item{};
    if (index < size()) pages_.read(index * sizeof item, &item, sizeof item);
    return item;
  }
  void set(uint64_t index, const Item& item) {
    pages_.write(index * sizeof item, &item, sizeof item);
  }
  void push_back(const Item& item) { set(size(), item); }
  uint64_t size() const { return pages_.size() / sizeof(Item); }

 private:
  SpilledPages pages_;
};

}  // namespace weft
