// Keeps any number of spans, at about ten bytes each, to be read from the last to the first.
#pragma once

#include <functional>

#include "emulator/analysis/spans.hpp"
#include "emulator/read/spill_file.hpp"

namespace weft {

class SpanLog {
 public:
  void add(const Span& span);
  void read_backwards(const std::function<void(const Span&)>& take) const;

 private:
  static constexpr size_t block_bytes = 1 << 20;

  SpillFile spill_;
  std::vector<uint64_t> block_offsets_{0};  // Of each spilled block, and of the next.
  std::vector<uint8_t> block_;
  int64_t last_end_ = 0;  // In this block.
};

}  // namespace weft
