// The text of Paraver records, built without a bounds check or an allocation for each.
#pragma once

#include <charconv>
#include <string>

#include "tracer/format/column.hpp"

namespace weft {

class PrvText {
 public:
  static constexpr size_t longest_number = 21;  // With its colon.

  void reset(size_t most_bytes) {
    column_.reset(most_bytes + 2 * longest_number);
    begin_ = out_ = reinterpret_cast<char*>(column_.room().data());
  }

  void text(std::string_view text) {
    std::memcpy(out_, text.data(), text.size());
    out_ += text.size();
  }

  // Each number comes with the colon before it.
  void number(int64_t value) {
    *out_++ = ':';
    if (static_cast<uint64_t>(value) < 10) {
      *out_++ = static_cast<char>('0' + value);
    } else {
      out_ = std::to_chars(out_, out_ + longest_number, value).ptr;
    }
  }

  // Times that follow each other mostly differ in their last four digits alone.
  void time(int64_t value) {
    if (value < 10'000) return number(value);
    const auto high = static_cast<uint64_t>(value) / 10'000,
               low = static_cast<uint64_t>(value) % 10'000;
    if (high != high_) {
      high_ = high;
      high_size_ = std::to_chars(high_text_ + 1, std::end(high_text_), high).ptr - high_text_;
    }
    std::memcpy(out_, high_text_, sizeof high_text_);
    out_ += high_size_;
    for (const uint64_t pair : {low / 100, low % 100}) {
      *out_++ = static_cast<char>('0' + pair / 10);
      *out_++ = static_cast<char>('0' + pair % 10);
    }
  }

  void end_line() { *out_++ = '\n'; }

  std::string_view view() const { return {begin_, out_}; }

 private:
  format::Column column_;
  char *begin_ = nullptr, *out_ = nullptr;
  uint64_t high_ = 0;
  char high_text_[16] = {':'};
  size_t high_size_ = 0;
};

// The first line of a .prv, up to its resources. Its length does not depend on the duration, so it
// can be written again once that is known.
std::string prv_header(int64_t date, int64_t duration);

}  // namespace weft
