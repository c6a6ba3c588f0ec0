#include "tracer/record/thread_stream.hpp"

#include <utility>

#include "tracer/format/checksum.hpp"
#include "tracer/record/append.hpp"
#include "tracer/record/off_cpu.hpp"

namespace weft::record {
namespace {

namespace key = format::attribute;

int bound_cpu(const event::CpusAllowed& allowed) { return allowed.count == 1 ? allowed.last : -1; }

void put_now(format::BufferHeader* buffer, Code code, const auto&... payload) {
  put_clock(buffer, now_for(buffer));
  put_record(buffer, code, payload...);
}

template <class Payload>
format::LoneEvent lone_event(const Payload& payload, uint64_t clock, uint8_t flags) {
  return {Payload::code, fields_of(payload), clock, flags, take_anchor()};
}

}  // namespace

ThreadStream::ThreadStream(ProcessSetup& process)
    : process_(process),
      id_(random_id()),
      attributes_(process.attributes),
      buffer_(process.files, process.buffer_places, id_, process.buffer_size) {
  attributes_.make_room(128 + buffer_.longest_path());  // For those that are added below.
}

void ThreadStream::open(int ordinal, std::optional<uint64_t> first_clock) {
  ordinal_ = ordinal;
  has_runtime_ = !first_clock;
  const event::CpusAllowed allowed = allowed_cpus();
  cpu_ = bound_cpu(allowed);
  // A container may be told of fewer CPUs than the numbers of its own imply.
  attributes_.add(key::streams, ordinal + 1)
      .add(key::tid, gettid())
      .add(key::cpus, std::max(process_.cpus, allowed.last + 1))
      .add(key::has_buffer, 0);
  format::StreamHeader header{.stream_id = id_, .anchor = process_.start};
  header.checksum = format::header_checksum(header);
  const format::LoneEvent start = lone_event(event::ThreadExecute{cpu_, event::created_by_weft, 0},
                                             first_clock.value_or(0), clock_flag());
  file_.emplace(process_.files, ordinal, id_)
      .append({fields_of(header), attributes_.seal(take_anchor()),
               first_clock ? start.chunk() : Bytes()});
  unbuffered_chunks_ = first_clock ? 1 : 0;
}

uint8_t ThreadStream::clock_flag() const {
  return counter_is_used() && !has_runtime_ ? format::chunk_flag::counts_ticks : 0;
}

uint64_t ThreadStream::read_own_clock() const {
  return clock_flag() != 0 ? read_counter() : read_nanoseconds();
}

// The stream names the buffer before the thread can put anything into it. Returns an errno.
int ThreadStream::announce_buffer() {
  format::BufferHeader* header = buffer_.header();
  *header = {.stream_id = id_,
             .flushed_chunks = unbuffered_chunks_,
             .address = reinterpret_cast<uint64_t>(header),
             .flags = clock_flag(),
             .size_kib = static_cast<uint16_t>(process_.buffer_size >> 10),
             .wanted_room = room_for_a_call};
  empty_buffer();
  attributes_.clear();
  attributes_.add(key::has_buffer, 1);
  if (!buffer_.path_elsewhere().empty()) attributes_.add(key::buffer, buffer_.path_elsewhere());
  const int error = file_->try_append({attributes_.seal(take_anchor())});
  if (error == 0) {
    header_ = header;
  } else {
    buffer_.remove();
    buffer_.unmap();
  }
  return error;
}

void ThreadStream::empty_buffer() {
  format::BufferHeader* header = buffer_.header();
  std::atomic_ref(header->records_end).store(header->address + sizeof *header);
  header->clocks_begin = header->address + buffer_.bytes().size();
  header->high_clock = header->quick_slice = format::BufferHeader::no_clock;
  header->flags &= clock_flag();
}

void ThreadStream::store(format::BufferContent content, uint8_t flags, format::Encoder& encoder) {
  const std::string landmarks =
      landmarks_.empty()
          ? std::string()
          : format::landmark_chunk(std::exchange(landmarks_, {}),
                                   flags & format::chunk_flag::counts_ticks, take_anchor());
  file_->append({bytes_of(landmarks), encoder.encode(content, flags, take_anchor())});
}

// A kill at any point leaves each event in exactly one valid place. Until the chunk is whole, the
// buffer counts. From then on `flushed_chunks` lags behind the stream and marks the buffer stale,
// until it has been emptied.
void ThreadStream::flush(bool is_between_calls) {
  const std::lock_guard lock(writing_);
  if (closed_) return;
  if (!encoder_) encoder_.emplace();
  const format::BufferContent content = begin_flush(is_between_calls);
  store(content, buffer()->flags, *encoder_);
  end_flush(is_between_calls);
}

format::BufferContent ThreadStream::begin_flush(bool is_between_calls) {
  format::BufferHeader* header = buffer();
  if (!is_between_calls) note_lasting(header);
  put_now(header, format::flush_begin);
  const Bytes bytes = buffer_.bytes();
  const Bytes clocks = bytes.subspan(header->clocks_begin - header->address);
  return {bytes.first(header->records_end - header->address).subspan(sizeof *header),
          {reinterpret_cast<const uint32_t*>(clocks.data()), clocks.size() / sizeof(uint32_t)},
          header->high_clock};
}

void ThreadStream::end_flush(bool is_between_calls) {
  format::BufferHeader* header = buffer();
  empty_buffer();
  if (is_between_calls && !has_runtime_) header->flags |= format::chunk_flag::only_calls;
  ++std::atomic_ref(header->flushed_chunks);
  put_now(header, format::flush_end);
}

void ThreadStream::describe(format::Attributes attributes) {
  const std::lock_guard lock(writing_);
  if (!closed_) file_->append({attributes.seal(take_anchor())});
}

void ThreadStream::add(const format::Landmark& landmark) {
  const std::lock_guard lock(writing_);
  landmarks_.push_back(landmark);
}

void ThreadStream::call_for_attention() {
  if (format::BufferHeader* header = buffer())
    std::atomic_ref(header->wanted_room).store(UINT32_MAX, std::memory_order_relaxed);
}

void ThreadStream::note_stop(int error) {
  call_for_attention();
  if (format::BufferHeader* header = buffer()) {
    header->stop_errno = static_cast<uint8_t>(error);
    return;
  }
  try {
    describe(format::Attributes().add(key::stop_errno, error));
  } catch (const std::system_error&) {
    // The trouble that stops the recording may well keep it from saying so.
  }
}

void ThreadStream::make_room(uint32_t bytes, bool is_between_calls) {
  if (buffer() == nullptr) {
    const std::lock_guard lock(writing_);
    if (closed_) return;
    buffer_.create(ordinal_);
    file_->fail_if(announce_buffer());
  }
  std::atomic_ref(buffer()->wanted_room).store(room_for_a_call);
  if (room_in(buffer()) < uint64_t{bytes} + room_for_a_call) flush(is_between_calls);
}

int ThreadStream::make_room_in_handler(uint32_t bytes) noexcept {
  const std::unique_lock lock(writing_, std::try_to_lock);
  const auto files = process_.files.try_hold();
  if (!lock || !files || closed_) return EBUSY;
  if (buffer() == nullptr) {
    const int error = buffer_.try_create(ordinal_);
    return error != 0 ? error : announce_buffer();
  }
  if (room_in(buffer()) >= uint64_t{bytes} + room_for_a_call) return 0;
  const std::unique_lock encoder(process_.spare_encoder_mutex, std::try_to_lock);
  if (!encoder) return EBUSY;
  const format::BufferContent content = begin_flush(false);
  const int error =
      file_->try_append({process_.spare_encoder.encode(content, buffer()->flags, take_anchor())});
  if (error == 0) {
    end_flush(false);
  } else {
    put_now(buffer(), format::flush_end);
  }
  return error;
}

void ThreadStream::hand_over() {
  has_runtime_ = true;
  if (buffer() != nullptr && (buffer()->flags & format::chunk_flag::counts_ticks) != 0)
    flush(false);
}

void ThreadStream::follow_affinity() {
  const int cpu = has_runtime_ ? cpu_ : bound_cpu(allowed_cpus());
  if (cpu == cpu_) return;
  const event::AffinitySet change{cpu, 1};
  if (buffer() != nullptr) {
    make_room(0);
    if (room_in(buffer()) < room_for_a_call) return;  // A closed stream stays full.
    note_lasting(buffer());
    put_now(buffer(), event::AffinitySet::code, change);
  } else if (const std::lock_guard lock(writing_); !closed_) {
    file_->append({lone_event(change, read_own_clock(), clock_flag()).chunk()});
    ++unbuffered_chunks_;
  }
  cpu_ = cpu;
}

// The owner may still be appending, so the end goes into a chunk of its own, not into the buffer.
void ThreadStream::close() {
  const std::lock_guard lock(writing_);
  if (closed_) return;
  closed_ = true;
  call_for_attention();
  format::BufferHeader* header = buffer();
  if (header != nullptr) {
    const uint64_t records_end = std::atomic_ref(header->records_end).load() - header->address;
    const auto content = format::scan_buffer(buffer_.bytes(), records_end);
    if (!content) fail("the program has written over " + buffer_.path(), EFAULT);
    const std::lock_guard spare(process_.spare_encoder_mutex);
    store(*content, header->flags & ~format::chunk_flag::only_calls, process_.spare_encoder);
  }
  const uint8_t flags = clock_flag() | format::chunk_flag::last;
  file_->append({lone_event(event::ThreadEnd{1}, read_own_clock(), flags).chunk()});
  if (header != nullptr) buffer_.remove();
  if (ordinal_ == 0) file_->check_presence();
  file_.reset();
}

bool ThreadStream::release_buffer() {
  const std::lock_guard lock(writing_);
  header_ = nullptr;
  buffer_.unmap();
  return encoder_.has_value();
}

}  // namespace weft::record
