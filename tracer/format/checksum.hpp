// The CRC-32 checksums of headers and chunk bodies.
#pragma once

#include <zlib.h>

#include "tracer/format/record.hpp"

namespace weft::format {

inline uint32_t checksum(Bytes bytes) {
  return static_cast<uint32_t>(
      crc32_z(0, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()));
}

// A header is summed with its own checksum field at zero.
template <class Header>
uint32_t header_checksum(Header header) {
  header.checksum = 0;
  return checksum(std::as_bytes(std::span(&header, 1)));
}

// Whether a header's checksum holds.
bool is_sound(const auto& header) { return header.checksum == header_checksum(header); }

}  // namespace weft::format
