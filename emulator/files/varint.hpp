// Numbers at seven bits a byte, so that small ones take little room.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weft {

constexpr size_t max_varint_bytes = 10;

// Returns the end.
inline char* put_varint(char* at, uint64_t number) {
  for (; number >= 0x80; number >>= 7) *at++ = static_cast<char>(number | 0x80);
  *at++ = static_cast<char>(number);
  return at;
}

inline uint64_t take_varint(const char*& at) {
  uint64_t number = static_cast<uint8_t>(*at++);
  if (number < 0x80) return number;
  // Each byte takes back the high bit of the one before.
  for (int shift = 7;; shift += 7) {
    const uint64_t byte = static_cast<uint8_t>(*at++);
    number += (byte - 1) << shift;
    if (byte < 0x80) return number;
  }
}

// So that a small step down is a small number too.
inline uint64_t zigzag(uint64_t step) { return step << 1 ^ (0 - (step >> 63)); }
inline int64_t unzigzag(uint64_t code) {
  return static_cast<int64_t>(code >> 1 ^ (0 - (code & 1)));
}

}  // namespace weft
