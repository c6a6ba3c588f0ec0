// Records of a few bytes each, in blocks of which only the last is in memory.
#pragma once

#include <vector>

#include "emulator/files/spill_file.hpp"
#include "emulator/files/varint.hpp"

namespace weft {

class BlockLog {
 public:
  static constexpr size_t max_record_bytes = 12 * max_varint_bytes;

  // Where to write the next record.
  char* room() {
    if (block_.empty()) [[unlikely]]
      block_.resize(block_bytes + max_record_bytes);
    return &block_[filled_];
  }
  // Takes the record up to there. Returns whether the next one starts a block.
  bool add_until(const char* end) {
    filled_ = end - block_.data();
    if (filled_ < block_bytes) return false;
    spill();
    return true;
  }

  size_t blocks() const { return offsets_.size(); }
  // Several threads may read at once.
  void read(size_t block, std::vector<char>& bytes) const;

 private:
  static constexpr size_t block_bytes = 32 << 10;  // What it holds fits the cache, once unpacked.

  void spill();

  SpillFile file_;
  std::vector<uint64_t> offsets_{0};  // Of each spilled block, and of the next.
  std::vector<char> block_;
  size_t filled_ = 0;
};

}  // namespace weft
