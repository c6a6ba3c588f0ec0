#include "tracer/record/thread_stream.hpp"

#include <utility>

#include "tracer/format/checksum.hpp"
#include "tracer/record/append.hpp"
#include "tracer/record/off_cpu.hpp"
#include "tracer/record/thread_id.hpp"
#include "tracer/record/undisturbed.hpp"

namespace weft::record {
namespace {

namespace key = format::attribute;

int bound_cpu(const event::CpusAllowed& allowed) { return allowed.count == 1 ? allowed.last : -1; }

void put_now(format::BufferHeader* buffer, Code code, const auto&... payload) {
  put_clock(buffer, now_for(buffer));
  put_record(buffer, code, payload...);
}

}  // namespace

ThreadStream::ThreadStream(ProcessSetup& process)
    : process_(process),
      id_(random_id()),
      attributes_(process.attributes),
      journal_(process.journal),
      buffer_(process.files, process.buffer_places, id_) {
  attributes_.make_room(128 + buffer_.longest_path());  // For those that are added below.
}

void ThreadStream::open(int ordinal, std::optional<uint64_t> first_clock) {
  ordinal_ = ordinal;
  has_runtime_ = !first_clock;
  const event::CpusAllowed allowed = allowed_cpus();
  cpu_ = bound_cpu(allowed);
  // A container may be told of fewer CPUs than the numbers of its own imply.
  attributes_.add(key::streams, ordinal + 1)
      .add(key::tid, thread_id())
      .add(key::cpus, std::max(process_.cpus, allowed.last + 1))
      .add(key::has_buffer, 0);
  format::StreamHeader header{.stream_id = id_, .anchor = process_.start};
  header.checksum = format::header_checksum(header);
  file_.emplace(process_.files, ordinal, id_)
      .append({fields_of(header), attributes_.seal(take_anchor())});
  const std::lock_guard lock(journal_.mutex);
  journal_.open(account_, ordinal, id_);
  account_.thread->attribute_offsets.push_back(sizeof header);
  if (!first_clock) return journal_.ledger.give_up();
  file_->fail_if(store_alone(event::ThreadExecute{cpu_, event::created_by_weft, 0}, *first_clock,
                             clock_flag()));
  file_->fail_if(journal_.checkpoint_if_due(account_));
}

// What a thread has said of the process must outlast the thread.
int ThreadStream::append_attributes(format::Attributes& attributes, bool pins) {
  const std::lock_guard lock(journal_.mutex);
  account_.thread->attribute_offsets.push_back(file_->size());
  account_.thread->is_pinned = account_.thread->is_pinned || pins;
  return file_->try_append({attributes.seal(take_anchor())});
}

int ThreadStream::store(Bytes chunk) {
  const std::lock_guard lock(journal_.mutex);
  const int error = journal_.keep == 0 ? file_->try_append({chunk}) : 0;
  return error != 0 ? error : journal_.store(account_, chunk, *file_);
}

template <class Payload>
int ThreadStream::store_alone(const Payload& payload, uint64_t clock, uint8_t flags) {
  const std::lock_guard lock(journal_.mutex);
  if (journal_.ledger.can_follow())
    journal_.ledger.take(*account_.thread, clock, {Payload::code, fields_of(payload)});
  return store(
      format::LoneEvent(Payload::code, fields_of(payload), clock, flags, take_anchor()).chunk());
}

uint8_t ThreadStream::clock_flag() const {
  return counter_is_used() && !has_runtime_ ? format::chunk_flag::counts_ticks : 0;
}

uint64_t ThreadStream::read_own_clock() const {
  return clock_flag() != 0 ? read_counter() : read_nanoseconds();
}

// The stream names the buffer before the thread can put anything into it. Returns an errno.
int ThreadStream::announce_buffer() {
  const std::lock_guard lock(journal_.mutex);
  format::BufferHeader* header = buffer_.header();
  *header = {.stream_id = id_,
             .flushed_chunks = account_.thread->place.chunks,
             .address = reinterpret_cast<uint64_t>(header),
             .flags = clock_flag(),
             .size_kib = static_cast<uint16_t>(buffer_.bytes().size() >> 10),
             .wanted_room = room_for_a_call};
  empty_buffer();
  attributes_.clear();
  attributes_.add(key::has_buffer, 1);
  if (!buffer_.path_elsewhere().empty()) attributes_.add(key::buffer, buffer_.path_elsewhere());
  const int error = append_attributes(attributes_, false);
  if (error == 0) {
    journal_.ledger.start_buffer(*account_.thread, header);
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

void ThreadStream::flush() {
  const std::lock_guard lock(writing_);
  if (closed_) return;
  if (!encoder_) encoder_.emplace();
  file_->fail_if(flush(*encoder_));
}

// A kill at any point leaves each event in exactly one valid place. Until the chunk is whole, the
// buffer counts. From then on `flushed_chunks` lags behind the stream and marks the buffer stale,
// until it has been emptied.
int ThreadStream::flush(format::Encoder& encoder) {
  format::BufferHeader* header = buffer();
  const format::BufferContent content = begin_flush();
  std::unique_lock lock(journal_.mutex);
  journal_.ledger.read(*account_.thread, last_clock(header));
  const bool lacks_marks = journal_.ledger.can_follow() && !account_.thread->has_marks;
  const uint8_t flags = header->flags | (lacks_marks ? format::chunk_flag::lacks_marks : 0);
  std::optional<int> error = journal_.fold(account_, content, flags);
  if (!error) {
    // Other threads need not wait for what takes longest.
    lock.unlock();
    const Bytes chunk = encoder.encode(content, flags, take_anchor());
    error = journal_.keep == 0 ? file_->try_append({chunk}) : 0;
    lock.lock();
    if (error == 0) error = journal_.store(account_, chunk, *file_);
  }
  if (error == 0) {
    empty_buffer();
    ++std::atomic_ref(header->flushed_chunks);
    journal_.ledger.start_buffer(*account_.thread, header);
    error = journal_.checkpoint_if_due(account_);
  }
  put_now(header, format::flush_end);
  return *error;
}

format::BufferContent ThreadStream::begin_flush() {
  format::BufferHeader* header = buffer();
  put_now(header, format::flush_begin);
  const Bytes bytes = buffer_.bytes();
  const Bytes clocks = bytes.subspan(header->clocks_begin - header->address);
  return {bytes.first(header->records_end - header->address).subspan(sizeof *header),
          {reinterpret_cast<const uint32_t*>(clocks.data()), clocks.size() / sizeof(uint32_t)},
          header->high_clock};
}

void ThreadStream::describe(format::Attributes attributes) {
  const std::lock_guard lock(writing_);
  if (!closed_) file_->fail_if(append_attributes(attributes, true));
}

void ThreadStream::note_mpi_call() {
  if (calls_mpi_) return;
  const Undisturbed undisturbed;
  const std::scoped_lock lock(writing_);
  calls_mpi_ = true;
  if (!closed_) account_.thread->calls_mpi = true;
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

void ThreadStream::make_room(uint32_t bytes) {
  if (buffer() == nullptr) {
    const std::lock_guard lock(writing_);
    if (closed_) return;
    std::unique_lock journal(journal_.mutex);
    const uint32_t size = journal_.take_buffer_size();
    journal.unlock();
    buffer_.create(ordinal_, size);
    file_->fail_if(announce_buffer());
  }
  std::atomic_ref(buffer()->wanted_room).store(room_for_a_call);
  if (room_in(buffer()) < uint64_t{bytes} + room_for_a_call) flush();
}

int ThreadStream::make_room_in_handler(uint32_t bytes) noexcept {
  const std::unique_lock lock(writing_, std::try_to_lock);
  const std::unique_lock journal(journal_.mutex, std::try_to_lock);
  const auto files = process_.files.try_hold();
  if (!lock || !journal || !files || closed_) return EBUSY;
  try {
    if (buffer() == nullptr) {
      const uint32_t size = journal_.take_buffer_size();
      const int error = buffer_.try_create(ordinal_, size);
      if (error != 0) journal_.return_buffer_size(size);
      return error != 0 ? error : announce_buffer();
    }
    return room_in(buffer()) >= uint64_t{bytes} + room_for_a_call ? 0 : flush(journal_.encoder);
  } catch (const std::bad_alloc&) {
    journal_.ledger.give_up();
    return ENOMEM;
  }
}

void ThreadStream::hand_over() {
  has_runtime_ = true;
  if (const std::lock_guard lock(journal_.mutex); true) journal_.ledger.give_up();
  if (buffer() != nullptr && (buffer()->flags & format::chunk_flag::counts_ticks) != 0) flush();
}

void ThreadStream::follow_affinity() {
  const int cpu = has_runtime_ ? cpu_ : bound_cpu(allowed_cpus());
  if (cpu == cpu_) return;
  const event::AffinitySet change{cpu, 1};
  if (buffer() != nullptr) {
    make_room(0);
    if (room_in(buffer()) < room_for_a_call) return;  // A closed stream stays full.
    put_now(buffer(), event::AffinitySet::code, change);
  } else if (const std::lock_guard lock(writing_); !closed_) {
    file_->fail_if(store_alone(change, read_own_clock(), clock_flag()));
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
  const std::lock_guard journal(journal_.mutex);
  if (header != nullptr) {
    const size_t size = journal_.ledger.read(*account_.thread, read_clock());
    journal_.ledger.start_buffer(*account_.thread, nullptr);
    const auto content = format::scan_buffer(buffer_.bytes(), sizeof *header + size);
    if (!content ||
        std::atomic_ref(header->records_end).load() - header->address > buffer_.bytes().size())
      fail("the program has written over " + buffer_.path(), EFAULT);
    file_->fail_if(store(journal_.encoder.encode(*content, header->flags, take_anchor())));
  }
  file_->fail_if(
      store_alone(event::ThreadEnd{1}, read_own_clock(), clock_flag() | format::chunk_flag::last));
  journal_.close(account_);
  if (header != nullptr) {
    buffer_.remove();
    journal_.return_buffer_size(buffer_.bytes().size());
  }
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
