// A column of a chunk while it is built.
#pragma once

#include <memory>

#include "tracer/format/record.hpp"

namespace weft::format {

// Unlike a vector it leaves its room uninitialised, so only the pages in use become resident.
class Column {
 public:
  // Empties the column. Writers must stay within `capacity`.
  void reset(size_t capacity) {
    if (capacity_ < capacity) {
      bytes_ = std::make_unique_for_overwrite<std::byte[]>(capacity);
      capacity_ = capacity;
    }
    size_ = 0;
  }

  std::span<std::byte> room() { return {bytes_.get() + size_, capacity_ - size_}; }
  void grow(size_t bytes) { size_ += bytes; }
  void append(Bytes bytes) {
    std::memcpy(room().data(), bytes.data(), bytes.size());
    grow(bytes.size());
  }
  std::span<std::byte> bytes() { return {bytes_.get(), size_}; }

 private:
  std::unique_ptr<std::byte[]> bytes_;
  size_t capacity_ = 0;
  size_t size_ = 0;
};

}  // namespace weft::format
