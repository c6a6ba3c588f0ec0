// The hot path: puts one event into the calling thread's buffer.
#pragma once

#include <atomic>

#include "tracer/events/payloads.hpp"
#include "tracer/format/layout.hpp"
#include "tracer/record/clock.hpp"

namespace weft::record {

struct Writer {
  // Never null: a thread without a stream points at a header that has no room.
  format::BufferHeader* buffer;
  // 0, or the id of the call that the thread is in, or `busy`. One word serves both purposes so
  // that a call costs fewer stores.
  uint16_t scope;
};
[[gnu::tls_model("initial-exec")]] extern constinit thread_local Writer writer;

// The thread is inside the tracer. A signal handler that finds it so records nothing.
constexpr uint16_t busy = UINT16_MAX;

[[gnu::always_inline]] inline void set_scope(uint16_t scope) {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  writer.scope = scope;
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

// Enough for any record without text, and for the mark of a flush after it.
constexpr uint32_t room_for_a_record = 256;
// With this much room, a flush falls before a call and seldom inside it.
constexpr uint32_t room_for_a_call = 1024;

// For a busy thread: opens its stream or flushes it, as needed. Null if it cannot record.
format::BufferHeader* make_room(uint32_t bytes) noexcept;

[[gnu::always_inline]] inline uint64_t room_in(const format::BufferHeader* buffer) {
  return buffer->clocks_begin - buffer->records_end;
}

// Other threads get this one's attention by raising the room that it wants.
[[gnu::always_inline]] inline bool is_ready(format::BufferHeader* buffer) {
  return room_in(buffer) >= __atomic_load_n(&buffer->wanted_room, __ATOMIC_RELAXED);
}

// The put functions are for a busy thread that has room. The store to `records_end` publishes.
// NOLINTBEGIN(performance-no-int-to-ptr): the header holds its cursors as addresses.
[[gnu::always_inline]] inline void put_low_clock(format::BufferHeader* buffer, uint32_t low) {
  *reinterpret_cast<uint32_t*>(buffer->clocks_begin -= sizeof low) = low;
}

template <class... Parts>
[[gnu::always_inline]] inline void put_record(format::BufferHeader* buffer, Code code,
                                              const Parts&... parts) {
  constexpr size_t size = (0 + ... + event::size_of<Parts>);
  static_assert(size < room_for_a_record / 2);
  const uint32_t head = format::record_head(code, size);
  auto* out = reinterpret_cast<std::byte*>(buffer->records_end);
  std::memcpy(out, &head, sizeof head);
  out += sizeof head;
  ((std::memcpy(out, &parts, event::size_of<Parts>), out += event::size_of<Parts>), ...);
  __atomic_store_n(&buffer->records_end, reinterpret_cast<uint64_t>(out), __ATOMIC_RELEASE);
}
// NOLINTEND(performance-no-int-to-ptr)

void put_high_clock(format::BufferHeader* buffer, uint32_t high) noexcept;

inline void put_clock(format::BufferHeader* buffer, uint64_t clock) {
  if (clock >> 32 != buffer->high_clock) [[unlikely]]
    put_high_clock(buffer, clock >> 32);
  put_low_clock(buffer, static_cast<uint32_t>(clock));
}

inline uint64_t now_for(const format::BufferHeader* buffer) {
  return (buffer->flags & format::chunk_flag::counts_ticks) != 0 ? read_counter()
                                                                 : read_nanoseconds();
}

// The quickest way to record a timed event and go from one scope to the next. It gives up, with
// nothing written and the thread still busy, whenever there is more to do than a few stores.
template <bool opens_call, class... Parts>
[[gnu::always_inline]] inline bool try_append(uint16_t next_scope, Code code,
                                              const Parts&... parts) {
  set_scope(busy);
  format::BufferHeader* buffer = writer.buffer;
  const bool has_room = opens_call ? is_ready(buffer) : room_in(buffer) >= room_for_a_record;
  if (__builtin_expect(!has_room, 0)) return false;
  const auto [low, high] = read_counter_halves();
  if (__builtin_expect(high != buffer->high_ticks, 0)) return false;
  put_low_clock(buffer, low);
  put_record(buffer, code, parts...);
  set_scope(next_scope);
  return true;
}

// In place of a clock: the time of the append.
constexpr uint64_t now = UINT64_MAX;

// The general way. Text is cut at max_text, so that any record fits the smallest buffer.
constexpr size_t max_text = 16 << 10;
void append(Code code, Bytes fields, std::string_view text = {}, uint64_t clock = now) noexcept;

template <class Payload>
Bytes fields_of(const Payload& payload) {
  return std::as_bytes(std::span(&payload, 1)).first(event::size_of<Payload>);
}

template <class Payload>
void append(const Payload& payload, std::string_view text = {}) {
  append(Payload::code, fields_of(payload), text);
}

// The quick way for a record without a clock, inside a call.
template <class Fact>
[[gnu::always_inline]] inline void append_fact(const Fact& fact) {
  static_assert(!format::has_clock(Fact::code));
  const uint16_t scope = writer.scope;
  set_scope(busy);
  format::BufferHeader* buffer = writer.buffer;
  if (__builtin_expect(room_in(buffer) < room_for_a_record, 0))
    buffer = make_room(room_for_a_record);
  if (buffer != nullptr) put_record(buffer, Fact::code, fact);
  set_scope(scope);
}

}  // namespace weft::record
