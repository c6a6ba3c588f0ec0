// Keeps any number of spans, at about ten bytes each, to be read in either direction.
#pragma once

#include <functional>

#include "emulator/files/spill_file.hpp"
#include "emulator/timeline/things.hpp"

namespace weft {

class SpanLog {
 public:
  void add(const Span& span);
  void read_backwards(const std::function<void(const Span&)>& take) const;
  // Until `take` returns false.
  void read_forwards(auto take) const {
    std::vector<Span> spans;
    for (size_t block = 0; block < block_offsets_.size(); ++block, spans.clear()) {
      read_block(block, spans);
      if (!std::ranges::all_of(spans, std::ref(take))) return;
    }
  }

  class Reader {
   public:
    explicit Reader(const SpanLog& log) : log_(log), blocks_left_(log.block_offsets_.size()) {}
    std::optional<Span> previous() {
      while (spans_.empty() && blocks_left_ > 0) log_.read_block(--blocks_left_, spans_);
      if (spans_.empty()) return std::nullopt;
      const Span span = spans_.back();
      spans_.pop_back();
      return span;
    }

   private:
    const SpanLog& log_;
    size_t blocks_left_;
    std::vector<Span> spans_;
  };

 private:
  static constexpr size_t block_bytes = 256 << 10;

  void read_block(size_t number, std::vector<Span>& spans) const;

  SpillFile spill_;
  std::vector<uint64_t> block_offsets_{0};  // Of each spilled block, and of the next.
  std::vector<char> block_;
  size_t filled_ = 0;
  int64_t last_end_ = 0;  // In this block.
};

}  // namespace weft
