// Turns the body of an event chunk back into records and clocks.
#pragma once

#include <memory>
#include <vector>

#include "tracer/format/column.hpp"
#include "tracer/format/layout.hpp"

struct ZSTD_DCtx_s;

namespace weft::format {

class Decoder {
 public:
  Decoder();

  // False if the body is damaged or disagrees with its header.
  bool decode(const ChunkHeader& header, Bytes body);

  // For a chunk that has been decoded whole before. Only that part of the result is then of use.
  struct Part {
    size_t first_byte, bytes;
    size_t passed_clocks, clocks;  // From the oldest.
    uint32_t last_passed_clock;
  };
  bool decode(const ChunkHeader& header, Bytes body, const Part& part);

  // Valid until the next decode.
  Bytes records() { return records_.bytes(); }
  std::span<const uint32_t> clocks() const { return clocks_; }  // Low halves, newest first.

 private:
  bool take_columns(const ChunkHeader& header, Bytes body);
  bool take_column(Bytes& body, size_t max_bytes, Column& column);

  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> context_;
  Column repeats_, rest_, packed_clocks_, records_;
  std::vector<uint32_t> clocks_;
};

}  // namespace weft::format
