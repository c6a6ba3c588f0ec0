#include "tracer/format/decoder.hpp"

#include <zstd.h>

#include <new>

#include "tracer/format/checksum.hpp"
#include "tracer/format/clock_column.hpp"
#include "tracer/format/repeat_column.hpp"

namespace weft::format {

Decoder::Decoder() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (!context_) throw std::bad_alloc();
}

bool Decoder::take_columns(const ChunkHeader& header, Bytes body) {
  if (checksum(body) != header.body_checksum) return false;
  if (header.record_bytes + uint64_t{header.clock_count} * sizeof(uint32_t) > max_chunk_bytes) {
    return false;
  }
  if (!take_column(body, header.record_bytes, repeats_) ||
      !take_column(body, header.record_bytes, rest_) ||
      !take_column(body, packed_clocks_bound(header.clock_count), packed_clocks_)) {
    return false;
  }
  records_.reset(header.record_bytes);
  records_.grow(header.record_bytes);
  clocks_.resize(header.clock_count);
  return true;
}

bool Decoder::decode(const ChunkHeader& header, Bytes body) {
  if (!take_columns(header, body)) return false;
  if (!clocks_.empty()) clocks_.front() = static_cast<uint32_t>(header.last_clock);
  return restore_repeats(repeats_.bytes(), rest_.bytes(), records_.bytes()) &&
         unpack_clocks(packed_clocks_.bytes(), clocks_) &&
         (clocks_.empty() || clocks_.back() == static_cast<uint32_t>(header.first_clock));
}

bool Decoder::decode(const ChunkHeader& header, Bytes body, const Part& part) {
  if (!take_columns(header, body) ||
      !restore_repeats(repeats_.bytes(), rest_.bytes(), records_.bytes(), part.first_byte,
                       part.first_byte + part.bytes))
    return false;
  if (part.clocks == 0) return true;
  const size_t left = clocks_.size() - part.passed_clocks;
  const bool is_oldest = part.passed_clocks == 0;
  return unpack_some_clocks(
      packed_clocks_.bytes(), clocks_, left - part.clocks, is_oldest ? left - 1 : left,
      is_oldest ? static_cast<uint32_t>(header.first_clock) : part.last_passed_clock);
}

bool Decoder::take_column(Bytes& body, size_t max_bytes, Column& column) {
  const auto header = load<ColumnHeader>(body);
  if (body.size() < sizeof header + header.size) return false;
  const Bytes stored = body.subspan(sizeof header, header.size);
  body = body.subspan(sizeof header + header.size);
  column.reset(max_bytes + 1);
  if (header.coding == Coding::plain && stored.size() <= max_bytes) {
    column.append(stored);
    return true;
  }
  const size_t size = ZSTD_decompressDCtx(context_.get(), column.room().data(), max_bytes,
                                          stored.data(), stored.size());
  if (header.coding != Coding::zstd || ZSTD_isError(size) != 0) return false;
  column.grow(size);
  return true;
}

}  // namespace weft::format
