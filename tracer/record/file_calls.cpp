#include "tracer/record/file_calls.hpp"

#include <algorithm>

#include "tracer/record/append.hpp"
#include "tracer/record/file_names.hpp"
#include "tracer/record/off_cpu.hpp"
#include "tracer/record/own_code.hpp"
#include "tracer/record/paths.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/undisturbed.hpp"
#include "tracer/record/work_stack.hpp"

namespace weft::record {
namespace {

// A smaller call is recorded only once it is over, so that it can join the one before.
constexpr size_t largest_folded = 16 << 10;

struct FileCalls {
  bool is_inside = false, is_announced = false;
  // The latest. More can join it while its end is the buffer's newest record.
  event::FileCall latest{};
  uint64_t records_end = 0, flushed_chunks = 0;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local FileCalls file_calls;

bool may_record(Origin origin) {
  return writer.scope == 0 && !file_calls.is_inside && !is_tracers(origin.site) &&
         !is_paused.load(std::memory_order_relaxed) && may_record_in_handler();
}

// The buffer of a busy thread, with room for a few records; or null.
[[gnu::always_inline]] inline format::BufferHeader* ready_buffer() {
  if (room_in(writer.buffer) >= room_for_a_call) [[likely]]
    return writer.buffer;
  const Undisturbed undisturbed;
  format::BufferHeader* buffer = nullptr;
  on_work_stack([&] { buffer = make_room_in_handler(room_for_a_call); });
  return buffer;
}

[[gnu::noinline]] void begin_slice(format::BufferHeader* buffer, uint64_t clock) {
  const Undisturbed undisturbed;
  on_work_stack([&] { note_time_off_cpu(buffer, clock); });
  file_calls.records_end = 0;
}

// A flush or a signal handler may have recorded something since that time.
uint64_t in_order(const format::BufferHeader* buffer, uint64_t clock) {
  return std::max(clock, last_clock(buffer));
}

// Moves the run's end on by the call's length, which keeps it within their slice.
bool join_latest(format::BufferHeader* buffer, const event::FileCall& call, uint64_t length,
                 int64_t bytes) {
  if (buffer->records_end != file_calls.records_end ||
      buffer->flushed_chunks != file_calls.flushed_chunks ||
      std::memcmp(&call, &file_calls.latest, sizeof call) != 0)
    return false;
  // NOLINTBEGIN(performance-no-int-to-ptr): the header holds its cursors as addresses.
  auto* run = reinterpret_cast<event::FileCallEnds*>(buffer->records_end) - 1;
  *run = {run->calls + 1, run->bytes + bytes};
  *reinterpret_cast<uint32_t*>(buffer->clocks_begin) += static_cast<uint32_t>(length);
  // NOLINTEND(performance-no-int-to-ptr)
  return true;
}

void put_end(format::BufferHeader* buffer, uint64_t clock, int64_t bytes) {
  if (is_new_slice(clock)) begin_slice(buffer, clock);
  put_event(buffer, event::FileCallEnds::code, fields_of(event::FileCallEnds{1, bytes}), {},
            in_order(buffer, clock));
}

}  // namespace

FileCall::FileCall(FileOperation operation, Origin origin, int descriptor, size_t size) noexcept
    : operation_(operation), origin_(origin) {
  if (!may_record(origin) || is_no_file(descriptor)) return;
  set_scope(busy);
  file_ = file_of(descriptor);
  if (file_ != 0) enter();
  if (entry_ != 0 && size > largest_folded) file_calls.is_announced = is_announced_ = announce();
  set_scope(0);
}

FileCall::FileCall(FileOperation operation, Origin origin) noexcept
    : operation_(operation), origin_(origin) {
  if (!may_record(origin)) return;
  set_scope(busy);
  enter();
  set_scope(0);
}

void FileCall::enter() {
  format::BufferHeader* buffer = ready_buffer();
  if (buffer == nullptr) return;
  entry_ = now_for(buffer);
  if (is_new_slice(entry_)) begin_slice(buffer, entry_);
  file_calls.is_inside = true;
  file_calls.is_announced = false;
}

bool FileCall::announce() {
  const uint64_t site = path_in_handler(origin_, in_order(writer.buffer, entry_));
  format::BufferHeader* buffer = ready_buffer();
  if (buffer == nullptr) return false;
  file_calls.latest = {static_cast<uint32_t>(operation_), file_, site};
  put_event(buffer, event::FileCall::code, fields_of(file_calls.latest), {},
            in_order(buffer, entry_));
  return true;
}

void FileCall::end(int64_t bytes) noexcept {
  if (entry_ == 0 || !file_calls.is_inside) return;
  bytes = std::max<int64_t>(bytes, 0);
  set_scope(busy);
  const uint64_t exit = now_for(writer.buffer);
  const bool has_joined = !is_announced_ && !is_new_slice(exit) && exit >= entry_ &&
                          join_latest(writer.buffer,
                                      {static_cast<uint32_t>(operation_), file_,
                                       path_in_handler(origin_, in_order(writer.buffer, entry_))},
                                      exit - entry_, bytes);
  if (!has_joined && (is_announced_ || announce()) && ready_buffer() != nullptr) {
    put_end(writer.buffer, exit, bytes);
    file_calls.records_end = writer.buffer->records_end;
    file_calls.flushed_chunks = writer.buffer->flushed_chunks;
  }
  file_calls.is_inside = false;
  set_scope(0);
}

void FileCall::end(int folder, const char* name, int result) noexcept {
  const int descriptor = operation_ == FileOperation::open ? result : -1;
  if (descriptor >= 0) forget_descriptors(descriptor, descriptor);
  if (entry_ == 0) return;
  set_scope(busy);
  if (result >= 0) file_ = name_file(folder, name, descriptor, in_order(writer.buffer, entry_));
  set_scope(0);
  if (file_ != 0) return end(0);
  file_calls.is_inside = false;
}

bool is_in_file_call() noexcept { return file_calls.is_inside; }

void leave_file_call() noexcept {
  if (!std::exchange(file_calls.is_inside, false) || !file_calls.is_announced || writer.scope != 0)
    return;
  set_scope(busy);
  if (format::BufferHeader* buffer = ready_buffer()) put_end(buffer, now_for(buffer), 0);
  set_scope(0);
}

}  // namespace weft::record
