// Turns a buffer's content, or attributes, into a chunk.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tracer/format/layout.hpp"
#include "tracer/format/repeat_column.hpp"

struct ZSTD_CCtx_s;

namespace weft::format {

// Keys and values, each ended by a zero byte.
class Attributes {
 public:
  Attributes& add(std::string_view key, std::string_view value);
  Attributes& add(std::string_view key, int64_t value) { return add(key, std::to_string(value)); }
  std::string chunk(Anchor anchor) const {
    return std::string(text_of(Attributes(*this).seal(anchor)));
  }

  // For a thread that must not allocate: room to add this many bytes, and the chunk in place.
  void make_room(size_t bytes) { chunk_.reserve(chunk_.size() + bytes); }
  Bytes seal(Anchor anchor);
  void clear() { chunk_.resize(sizeof(ChunkHeader)); }

 private:
  std::string chunk_ = std::string(sizeof(ChunkHeader), '\0');
};

// A chunk of one small event, made without allocating memory.
class LoneEvent {
 public:
  LoneEvent(Code code, Bytes payload, uint64_t clock, uint8_t flags, Anchor anchor);
  Bytes chunk() const { return std::span(bytes_).first(size_); }

 private:
  std::array<std::byte, 128> bytes_{};
  size_t size_ = sizeof(ChunkHeader);
};

// Fills in the header for which the chunk has room before its body.
void seal_in_place(ChunkHeader header, std::span<std::byte> chunk);

struct BufferContent {
  Bytes records;                     // They start with the high half of the first clock.
  std::span<const uint32_t> clocks;  // The low halves, newest first.
  uint32_t last_high_clock = 0;
};

// What a buffer holds up to `records_end`, found without the writer's own state. Null if it is
// not a buffer's content.
std::optional<BufferContent> scan_buffer(Bytes buffer, uint64_t records_end);

class Encoder {
 public:
  Encoder();
  // For content of up to this size it allocates no more, so a signal handler may use it.
  explicit Encoder(size_t content_bytes);

  // The whole chunk, valid until the next call. Throws std::bad_alloc.
  Bytes encode(BufferContent content, uint8_t flags, Anchor anchor);

 private:
  void set_parameters();
  void append_column(Bytes column, bool compress);

  Column workspace_;
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> context_;
  std::vector<Repeat> repeats_;
  Column records_, clocks_, chunk_;
};

}  // namespace weft::format
