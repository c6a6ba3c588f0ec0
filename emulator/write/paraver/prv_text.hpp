// The text of Paraver records, built without a bounds check or an allocation for each.
#pragma once

#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>

namespace weft {

class PrvText {
 public:
  static constexpr size_t longest_number = 21;  // With its colon.

  // Text that is used again and again, such as a row's numbers.
  struct Word {
    Word() = default;
    explicit Word(std::string_view text) : size(text.copy(letters, sizeof letters)) {}
    char letters[47] = {};
    uint8_t size = 0;
  };

  class Cursor;
  // Where the text goes on.
  Cursor resume();
  // Makes room for that many more bytes.
  void reserve(Cursor& cursor, size_t bytes);
  // The same for an empty text that will be large. Only what is written takes memory.
  void make_room(size_t bytes);
  void end(const Cursor& cursor);
  void clear() { view_ = {}; }
  std::string_view view() const { return view_; }
  size_t size_at(const Cursor& cursor) const;

 private:
  char* grow(const char* position, size_t bytes);

  std::unique_ptr<char[]> room_;
  const char* end_ = nullptr;
  std::string_view view_;
};

class PrvText::Cursor {
 public:
  explicit Cursor(char* out) : out_(out) {}
  const char* position() const { return out_; }

  void text(std::string_view text) {
    std::memcpy(out_, text.data(), text.size());
    out_ += text.size();
  }

  void word(const Word& word) {
    std::memcpy(out_, &word, sizeof word);
    out_ += word.size;
  }

  // Each number comes with the colon before it.
  [[gnu::always_inline]] void number(int64_t value) {
    *out_++ = ':';
    const auto plain = static_cast<uint64_t>(value);
    if (plain < group) return lead(plain);
    if (plain < group * group) {
      lead(plain / group);
      return follow(plain % group);
    }
    if (plain >= group * group * group * group) {
      out_ = std::to_chars(out_, out_ + longest_number, value).ptr;
      return;
    }
    const auto high = static_cast<uint32_t>(plain / (group * group)),
               low = static_cast<uint32_t>(plain % (group * group));
    if (high < group) {
      lead(high);
    } else {
      lead(high / group);
      follow(high % group);
    }
    follow(low / group);
    follow(low % group);
  }

  // Times that follow each other mostly differ in their last four digits alone.
  struct LastTime {
    uint64_t base = uint64_t{1} << 63;
    char letters[16] = {};
    size_t size = 0;
  };
  [[gnu::always_inline]] void time(int64_t value, LastTime& last) {
    if (value - last.base >= group) [[unlikely]] {
      if (value < static_cast<int64_t>(group)) return number(value);
      char* const begin = out_;
      number(value / static_cast<int64_t>(group));
      std::memcpy(last.letters, begin, sizeof last.letters);
      last.size = out_ - begin;
      last.base = value - value % group;
    } else {
      std::memcpy(out_, last.letters, sizeof last.letters);
      out_ += last.size;
    }
    follow(value - last.base);
  }

  void end_line() { *out_++ = '\n'; }

 private:
  // Four digits at a time take a third of the time of to_chars.
  static constexpr uint64_t group = 10'000;
  static const std::array<uint32_t, group> digits;

  void follow(uint64_t value) {
    std::memcpy(out_, &digits[value], 4);
    out_ += 4;
  }

  void lead(uint64_t value) {
    const int zeros = std::countr_zero((digits[value] & 0x0f0f0f) | 1U << 24) / 8;
    const uint32_t trimmed = digits[value] >> 8 * zeros;
    std::memcpy(out_, &trimmed, 4);
    out_ += 4 - zeros;
  }

  char* out_;
};

inline PrvText::Cursor PrvText::resume() { return Cursor(room_.get() + view_.size()); }

inline size_t PrvText::size_at(const Cursor& cursor) const {
  return cursor.position() - room_.get();
}

// A word is copied whole, however short it is.
inline void PrvText::reserve(Cursor& cursor, size_t bytes) {
  bytes += sizeof(Word);
  if (static_cast<size_t>(end_ - cursor.position()) < bytes) [[unlikely]]
    cursor = Cursor(grow(cursor.position(), bytes));
}

inline void PrvText::end(const Cursor& cursor) { view_ = {room_.get(), cursor.position()}; }

// The first line of a .prv, up to its resources. Its length does not depend on the duration, so it
// can be written again once that is known.
std::string prv_header(int64_t date, int64_t duration);

}  // namespace weft
