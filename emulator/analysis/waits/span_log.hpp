// Keeps any number of spans, at about ten bytes each, to be read in either direction.
#pragma once

#include <functional>

#include "emulator/files/block_log.hpp"
#include "emulator/timeline/things.hpp"

namespace weft {

class SpanLog {
 public:
  void add(const Span& span);
  void read_backwards(const std::function<void(const Span&)>& take) const;
  // Until `take` returns false.
  void read_forwards(auto take) const {
    std::vector<Span> spans;
    for (size_t block = 0; block < log_.blocks(); ++block) {
      read_block(block, spans);
      if (!std::ranges::all_of(spans, std::ref(take))) return;
    }
  }

  class Reader {
   public:
    explicit Reader(const SpanLog& log) : log_(log), blocks_left_(log.log_.blocks()) {}
    // Null at the end. It stays valid until the next call.
    const Span* previous() {
      while (left_ == 0 && blocks_left_ > 0) {
        log_.read_block(--blocks_left_, spans_);
        left_ = spans_.size();
      }
      return left_ > 0 ? &spans_[--left_] : nullptr;
    }

   private:
    const SpanLog& log_;
    size_t blocks_left_, left_ = 0;
    std::vector<Span> spans_;
  };

 private:
  void read_block(size_t number, std::vector<Span>& spans) const;

  BlockLog log_;
  int64_t last_end_ = 0;  // In this block.
};

}  // namespace weft
