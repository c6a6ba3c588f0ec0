#include "tracer/record/append.hpp"

#include <algorithm>

#include "tracer/format/encoder.hpp"
#include "tracer/record/notice.hpp"
#include "tracer/record/off_cpu.hpp"

namespace weft::record {
namespace {

void put_bytes(format::BufferHeader* buffer, Code code, Bytes fields, Bytes text) {
  const auto size = static_cast<uint32_t>(fields.size() + text.size());
  const bool is_long = size >= format::long_size;
  const uint32_t head[] = {format::record_head(code, is_long ? format::long_size : size), size};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the header holds its cursors as addresses.
  auto* out = reinterpret_cast<std::byte*>(buffer->records_end);
  std::memcpy(out, head, sizeof head);
  out += is_long ? sizeof head : sizeof head[0];
  out = std::ranges::copy(text, std::ranges::copy(fields, out).out).out;
  __atomic_store_n(&buffer->records_end, reinterpret_cast<uint64_t>(out), __ATOMIC_RELEASE);
}

// ovni's own events may lie in the past, or close a region of such.
void put_in_slice(format::BufferHeader* buffer, Code code, Bytes fields, Bytes text,
                  uint64_t clock) {
  if (!format::has_clock(code) || model_of(code) == model_of(event::UnorderedEnd::code) ||
      (clock != now && model_of(code) != format::call_model))
    return put_event(buffer, code, fields, text, clock);
  if (clock == now) clock = now_for(buffer);
  if (is_new_slice(clock)) note_time_off_cpu(buffer, clock);
  put_event(buffer, code, fields, text, clock);
  if ((buffer->flags & format::chunk_flag::counts_ticks) != 0)
    buffer->quick_slice = slice_of(clock);
}

std::optional<format::BufferContent> published_in(const format::BufferHeader* buffer) {
  const Bytes bytes(reinterpret_cast<const std::byte*>(buffer), size_t{buffer->size_kib} << 10);
  return format::scan_buffer(bytes, buffer->records_end - buffer->address);
}

}  // namespace

// A record's clock is stored before the record is published.
void drop_unpublished() noexcept {
  format::BufferHeader* buffer = writer.buffer;
  const auto content = published_in(buffer);
  if (!content) return;
  buffer->clocks_begin = reinterpret_cast<uint64_t>(content->clocks.data());
  buffer->high_clock = buffer->quick_slice = format::BufferHeader::no_clock;
}

Code last_call_code() noexcept {
  Code last{};
  const auto content = published_in(writer.buffer);
  format::Record record{};
  for (Bytes rest = content ? content->records : Bytes(); format::take_record(rest, record);) {
    if (model_of(record.code) == format::call_model ||
        model_of(record.code) == model_of(event::HiddenEntry::code))
      last = record.code;
  }
  return last;
}

void put_high_clock(format::BufferHeader* buffer, uint32_t high) noexcept {
  put_record(buffer, format::high_clock_code, high);
  buffer->high_clock = high;
  buffer->quick_slice = format::BufferHeader::no_clock;
}

void put_event(format::BufferHeader* buffer, Code code, Bytes fields, Bytes text,
               uint64_t clock) noexcept {
  if (code == event::UnorderedBegin::code) buffer->flags |= format::chunk_flag::has_regions;
  if (model_of(code) == format::definition_model)
    buffer->flags |= format::chunk_flag::has_definitions;
  if (format::has_clock(code)) put_clock(buffer, clock == now ? now_for(buffer) : clock);
  put_bytes(buffer, code, fields, text);
}

void append(Code code, Bytes fields, std::string_view text, uint64_t clock) noexcept {
  const uint16_t scope = writer.scope;
  if (scope == busy) return note_missed_event();
  set_scope(busy);
  text = text.substr(0, max_text);
  const auto room = static_cast<uint32_t>(fields.size() + text.size() + room_for_a_record);
  format::BufferHeader* buffer = writer.buffer;
  // Inside a call, what is not urgent waits. An event that has its time already goes before a
  // flush.
  const bool may_tidy = scope == 0;
  if (room_in(buffer) < room || (may_tidy && clock == now && !is_ready(buffer)))
    buffer = make_room(room);
  if (buffer != nullptr && room_in(buffer) < room) {
    notice("large event", "an event is larger than the buffer, and is left out");
  } else if (buffer != nullptr) {
    put_in_slice(buffer, code, fields, bytes_of(text), clock);
    if (may_tidy && clock != now && !is_ready(buffer)) make_room(0);
  }
  set_scope(scope);
}

}  // namespace weft::record
