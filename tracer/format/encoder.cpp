#include "tracer/format/encoder.hpp"

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include <algorithm>
#include <new>

#include "tracer/format/checksum.hpp"
#include "tracer/format/clock_column.hpp"

namespace weft::format {
namespace {

constexpr int compression_level = 1;

size_t chunk_bound(size_t repeats, size_t records, size_t clocks) {
  return sizeof(ChunkHeader) + 3 * sizeof(ColumnHeader) + repeats + ZSTD_compressBound(records) +
         ZSTD_compressBound(clocks);
}

}  // namespace

void seal_in_place(ChunkHeader header, std::span<std::byte> chunk) {
  const Bytes body = chunk.subspan(sizeof header);
  header.body_size = static_cast<uint32_t>(body.size());
  header.body_checksum = checksum(body);
  header.checksum = header_checksum(header);
  std::memcpy(chunk.data(), &header, sizeof header);
}

Attributes& Attributes::add(std::string_view key, std::string_view value) {
  chunk_.append(key).append(1, '\0').append(value).append(1, '\0');
  return *this;
}

Bytes Attributes::seal(Anchor anchor) {
  seal_in_place({.kind = ChunkKind::attributes, .anchor = anchor},
                std::as_writable_bytes(std::span(chunk_)));
  return bytes_of(chunk_);
}

// It has no repeats, and a lone clock is all in the chunk's header.
LoneEvent::LoneEvent(Code code, Bytes payload, uint64_t clock, uint8_t flags, Anchor anchor) {
  const uint32_t heads[] = {record_head(high_clock_code, sizeof(uint32_t)),
                            static_cast<uint32_t>(clock >> 32), record_head(code, payload.size())};
  const auto record_bytes = static_cast<uint32_t>(sizeof heads + payload.size());
  const ColumnHeader columns[] = {{0, Coding::plain}, {record_bytes, Coding::plain}};
  for (const Bytes part :
       {Bytes(std::as_bytes(std::span(columns))), Bytes(std::as_bytes(std::span(heads))), payload,
        std::as_bytes(std::span(columns, 1))}) {
    std::ranges::copy(part, bytes_.begin() + static_cast<ptrdiff_t>(size_));
    size_ += part.size();
  }
  seal_in_place({.kind = ChunkKind::events,
                 .flags = flags,
                 .record_bytes = record_bytes,
                 .clock_count = 1,
                 .first_clock = clock,
                 .last_clock = clock,
                 .anchor = anchor},
                std::span(bytes_).first(size_));
}

std::optional<BufferContent> scan_buffer(Bytes buffer, uint64_t records_end) {
  if (records_end < sizeof(BufferHeader) || records_end > buffer.size()) return std::nullopt;
  BufferContent content{buffer.first(records_end).subspan(sizeof(BufferHeader)), {}};
  size_t clock_count = 0;
  uint32_t high_clock = 0;
  Record record{};
  for (Bytes rest = content.records; !rest.empty();) {
    if (!take_record(rest, record)) return std::nullopt;
    if (record.code == high_clock_code) high_clock = load<uint32_t>(record.payload);
    if (!has_clock(record.code)) continue;
    ++clock_count;
    content.last_high_clock = high_clock;
  }
  const size_t clock_bytes = clock_count * sizeof(uint32_t);
  if (clock_bytes > buffer.size() - records_end) return std::nullopt;
  content.clocks = {reinterpret_cast<const uint32_t*>(buffer.last(clock_bytes).data()),
                    clock_count};
  return content;
}

Encoder::Encoder() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) { set_parameters(); }

Encoder::Encoder(size_t content_bytes) : context_(nullptr, [](ZSTD_CCtx*) { return size_t{0}; }) {
  workspace_.reset(ZSTD_estimateCCtxSize(compression_level));
  context_.reset(ZSTD_initStaticCCtx(workspace_.room().data(), workspace_.room().size()));
  set_parameters();
  const size_t clock_bytes = packed_clocks_bound(content_bytes / (2 * sizeof(uint32_t)));
  repeats_.reserve(content_bytes / shortest_repeat + 1);
  records_.reset(max_left_over);
  clocks_.reset(clock_bytes);
  chunk_.reset(chunk_bound(repeats_.capacity() * sizeof(Repeat), content_bytes, clock_bytes));
}

void Encoder::set_parameters() {
  if (!context_) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, compression_level);
  // A small table is quick to clear and evicts little of the application's cache.
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_hashLog, 12);
}

Bytes Encoder::encode(BufferContent content, uint8_t flags, Anchor anchor) {
  const Bytes records = remove_repeats(content.records, repeats_, records_);
  const Bytes repeats = std::as_bytes(std::span(repeats_));
  pack_clocks(content.clocks, clocks_);
  const Bytes clocks = clocks_.bytes();

  chunk_.reset(chunk_bound(repeats.size(), records.size(), clocks.size()));
  chunk_.grow(sizeof(ChunkHeader));
  // A tight loop leaves so little that zstd would gain little, and there its time counts most.
  // In a small buffer its first lap weighs more.
  const bool tight_loop = (repeats_.size() <= 8 ? 8 : 64) * records.size() < content.records.size();
  append_column(repeats, false);
  append_column(records, !tight_loop);
  append_column(clocks, !tight_loop);

  ChunkHeader header{.kind = ChunkKind::events,
                     .flags = flags,
                     .record_bytes = static_cast<uint32_t>(content.records.size()),
                     .clock_count = static_cast<uint32_t>(content.clocks.size()),
                     .anchor = anchor};
  if (!content.clocks.empty()) {
    const auto first_high_clock = load<uint32_t>(content.records.subspan(sizeof(uint32_t)));
    header.first_clock = uint64_t{first_high_clock} << 32 | content.clocks.back();
    header.last_clock = uint64_t{content.last_high_clock} << 32 | content.clocks.front();
  }
  seal_in_place(header, chunk_.bytes());
  return chunk_.bytes();
}

void Encoder::append_column(Bytes column, bool compress) {
  const std::span<std::byte> out = chunk_.room().subspan(sizeof(ColumnHeader));
  size_t size = column.size();
  if (compress) {
    size = ZSTD_compress2(context_.get(), out.data(), out.size(), column.data(), size);
    if (ZSTD_isError(size) != 0) throw std::bad_alloc();  // The room suffices; only memory fails.
  } else {
    std::ranges::copy(column, out.begin());
  }
  const ColumnHeader header{static_cast<uint32_t>(size), compress ? Coding::zstd : Coding::plain};
  chunk_.append(std::as_bytes(std::span(&header, 1)));
  chunk_.grow(size);
}

}  // namespace weft::format
