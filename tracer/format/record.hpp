// One recorded event as bytes: a three-letter code, a size and a payload.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

namespace weft {

using Bytes = std::span<const std::byte>;

inline Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

inline std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Reads a T from the front of `bytes`. Fields that a shorter payload lacks read as zero.
template <class T>
T load(Bytes bytes) {
  T value{};
  if (bytes.size() >= sizeof value) [[likely]] {
    std::memcpy(&value, bytes.data(), sizeof value);
  } else if (!bytes.empty()) {
    std::memcpy(static_cast<void*>(&value), bytes.data(), bytes.size());
  }
  return value;
}

// Model, category and value letters, with the model in the lowest byte.
enum class Code : uint32_t {};

constexpr Code code_of(std::string_view letters) {
  const auto at = [&](size_t i) { return uint32_t{static_cast<unsigned char>(letters[i])}; };
  return Code{at(0) | at(1) << 8 | at(2) << 16};
}

constexpr char model_of(Code code) { return static_cast<char>(code); }

inline std::string letters_of(Code code) {
  const auto word = static_cast<uint32_t>(code);
  return {static_cast<char>(word), static_cast<char>(word >> 8), static_cast<char>(word >> 16)};
}

namespace format {

// A fact has no clock of its own: it happens at the time of the record before it.
constexpr char fact_model = 'm';
// A definition gives meaning to later records, so the chunk index marks the chunks that hold one.
constexpr char definition_model = 'n';
constexpr char call_model = 'M';  // Entries and exits.

// A timed record comes with the low half of its clock. This record sets the high half from here on.
constexpr Code high_clock_code = code_of("mCh");

constexpr Code flush_begin = code_of("OF["), flush_end = code_of("OF]");

constexpr bool has_clock(Code code) { return model_of(code) != fact_model; }

// This value in the size byte says that a 32-bit size follows the head.
constexpr size_t long_size = 255;

constexpr uint32_t record_head(Code code, size_t size) {
  return static_cast<uint32_t>(code) | static_cast<uint32_t>(size) << 24;
}

struct Record {
  Code code;
  Bytes payload;
};

// Splits the first record off `records`. False if they end inside it.
inline bool take_record(Bytes& records, Record& record) {
  size_t start = sizeof(uint32_t);
  if (records.size() < start) return false;
  const auto head = load<uint32_t>(records);
  size_t size = head >> 24;
  if (size == long_size) [[unlikely]] {
    size = load<uint32_t>(records.subspan(start));
    start += sizeof(uint32_t);
  }
  if (records.size() < start + size) return false;
  record = {Code{head & 0xffffff}, records.subspan(start, size)};
  records = records.subspan(start + size);
  return true;
}

}  // namespace format
}  // namespace weft
