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
constexpr uint32_t room_for_an_exit = 640;

// For a busy thread: opens its stream or flushes it, as needed. Null if it cannot record.
format::BufferHeader* make_room(uint32_t bytes) noexcept;

// The same in the sampler's signal handler.
format::BufferHeader* make_room_in_handler(uint32_t bytes) noexcept;
// A signal handler has an event for a busy thread. The trace will say that it is missing.
void note_missed_event() noexcept;

[[gnu::always_inline]] inline uint64_t room_in(const format::BufferHeader* buffer) {
  return buffer->clocks_begin - buffer->records_end;
}

// Other threads get this one's attention by raising the room that it wants.
[[gnu::always_inline]] inline bool is_ready(format::BufferHeader* buffer) {
  return room_in(buffer) >= __atomic_load_n(&buffer->wanted_room, __ATOMIC_RELAXED);
}

// Records that a busy thread writes where it has room, and publishes with one store.
// NOLINTBEGIN(performance-no-int-to-ptr): the header holds its cursors as addresses.
class Batch {
 public:
  Batch() = default;
  explicit Batch(format::BufferHeader* buffer)
      : buffer_(buffer), out_(reinterpret_cast<std::byte*>(buffer->records_end)) {}

  template <class... Parts>
  [[gnu::always_inline]] void add(Code code, const Parts&... parts) {
    constexpr size_t size = (0 + ... + event::size_of<Parts>);
    static_assert(size < room_for_a_record / 2);
    const uint32_t head = format::record_head(code, size);
    std::memcpy(out_, &head, sizeof head);
    out_ += sizeof head;
    ((std::memcpy(out_, &parts, event::size_of<Parts>), out_ += event::size_of<Parts>), ...);
  }

  template <class Fact>
  requires std::is_class_v<Fact>
  [[gnu::always_inline]] void add(const Fact& fact) {
    static_assert(!format::has_clock(Fact::code));
    add(Fact::code, fact);
  }

  [[gnu::always_inline]] void publish() {
    __atomic_store_n(&buffer_->records_end, reinterpret_cast<uint64_t>(out_), __ATOMIC_RELEASE);
  }

 private:
  format::BufferHeader* buffer_ = nullptr;
  std::byte* out_ = nullptr;
};

[[gnu::always_inline]] inline void put_low_clock(format::BufferHeader* buffer, uint32_t low) {
  *reinterpret_cast<uint32_t*>(buffer->clocks_begin -= sizeof low) = low;
}

// Of the buffer's newest timed event, or 0.
inline uint64_t last_clock(const format::BufferHeader* buffer) {
  if (buffer->high_clock == format::BufferHeader::no_clock) return 0;
  return uint64_t{buffer->high_clock} << 32 |
         *reinterpret_cast<const uint32_t*>(buffer->clocks_begin);
}
// NOLINTEND(performance-no-int-to-ptr)

template <class... Parts>
[[gnu::always_inline]] inline void put_record(format::BufferHeader* buffer, Code code,
                                              const Parts&... parts) {
  Batch batch(buffer);
  batch.add(code, parts...);
  batch.publish();
}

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

// The quickest way to start a batch that has one timed event, now. It gives up, with nothing
// written, whenever there is more to do than a few stores. Either way the thread is left busy.
template <bool opens_call>
[[gnu::always_inline]] inline bool try_begin(Batch& batch) {
  set_scope(busy);
  format::BufferHeader* buffer = writer.buffer;
  const bool has_room = opens_call ? is_ready(buffer) : room_in(buffer) >= room_for_an_exit;
  if (__builtin_expect(!has_room, 0)) return false;
  batch = Batch(buffer);
  const Halves ticks = read_counter_halves();
  if (__builtin_expect(slice_of(ticks) != buffer->quick_slice, 0)) return false;
  put_low_clock(buffer, ticks.low);
  return true;
}

template <bool opens_call, class... Parts>
bool try_append(uint16_t next_scope, Code code, const Parts&... parts) {
  Batch batch;
  if (!try_begin<opens_call>(batch)) return false;
  batch.add(code, parts...);
  batch.publish();
  set_scope(next_scope);
  return true;
}

// After a jump out of a signal handler that had interrupted the thread while it was busy.
void drop_unpublished() noexcept;
// The code of the buffer's newest entry or exit, if any.
Code last_call_code() noexcept;

// In place of a clock: the time of the append.
constexpr uint64_t now = UINT64_MAX;

// For a busy thread that has the room.
void put_event(format::BufferHeader* buffer, Code code, Bytes fields, Bytes text,
               uint64_t clock) noexcept;

// The general way. Text is cut at max_text, so that any record fits the smallest buffer.
constexpr size_t max_text = 16 << 10;
void append(Code code, Bytes fields, std::string_view text = {}, uint64_t clock = now) noexcept;

template <class Payload>
Bytes fields_of(const Payload& payload) {
  return std::as_bytes(std::span(&payload, 1)).first(event::size_of<Payload>);
}

template <class Payload>
void append(const Payload& payload, std::string_view text = {}, uint64_t clock = now) {
  append(Payload::code, fields_of(payload), text, clock);
}

// A record without a clock, inside a call.
template <class Fact>
void append_fact(const Fact& fact) {
  static_assert(!format::has_clock(Fact::code));
  const uint16_t scope = writer.scope;
  set_scope(busy);
  format::BufferHeader* buffer = writer.buffer;
  if (__builtin_expect(room_in(buffer) < room_for_a_record, 0))
    buffer = make_room(room_for_a_record);
  if (buffer != nullptr) put_record(buffer, Fact::code, fact);
  set_scope(scope);
}

// Takes facts as a Batch does, but in any number and in any state.
struct EachFact {
  static void add(const auto& fact) { append_fact(fact); }
};

}  // namespace weft::record
