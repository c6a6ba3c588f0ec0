#include "tracer/record/thread_stream.hpp"

#include <sys/random.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "tracer/format/checksum.hpp"
#include "tracer/record/append.hpp"
#include "tracer/record/failure.hpp"

namespace weft::record {
namespace {

std::vector<int> allowed_cpus() {
  std::array<cpu_set_t, 8> mask{};  // The kernel knows at most 8192 CPUs.
  std::vector<int> cpus;
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return cpus;
  const size_t count = CPU_COUNT_S(sizeof mask, mask.data());
  for (int cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

int bound_cpu(const std::vector<int>& allowed) { return allowed.size() == 1 ? allowed[0] : -1; }

std::string buffer_path(const ThreadStream::Setup& setup, uint64_t id) {
  const std::string suffix(format::buffer_suffix);
  if (setup.buffer_folder.empty()) return setup.stem + suffix;
  return setup.buffer_folder + setup.stem.substr(setup.stem.rfind('/')) + "." + std::to_string(id) +
         suffix;
}

void put_now(format::BufferHeader* buffer, Code code, const auto&... payload) {
  put_clock(buffer, now_for(buffer));
  put_record(buffer, code, payload...);
}

}  // namespace

uint64_t random_id() {
  uint64_t id = 0;
  if (getrandom(&id, sizeof id, 0) < 0) fail("cannot get a random number");
  return id;
}

ThreadStream::ThreadStream(const Setup& setup)
    : id_(random_id()),
      file_(setup.stem + std::string(format::stream_suffix), setup.stays_open),
      buffer_(buffer_path(setup, id_), setup.buffer_size),
      has_runtime_(!setup.first_clock) {
  const std::vector<int> cpus = allowed_cpus();
  cpu_ = bound_cpu(cpus);
  format::Attributes attributes = setup.attributes;
  attributes.add(format::attribute::tid, gettid());
  if (!setup.buffer_folder.empty()) attributes.add(format::attribute::buffer, buffer_.path());
  // A container may be told of fewer CPUs than the numbers of its own imply.
  attributes.add(format::attribute::cpus,
                 std::max<int64_t>(get_nprocs_conf(), cpus.empty() ? 0 : cpus.back() + 1));

  format::StreamHeader header{.stream_id = id_, .anchor = setup.process_start};
  header.checksum = format::header_checksum(header);
  try {
    file_.append(bytes_of(std::string(reinterpret_cast<const char*>(&header), sizeof header) +
                          attributes.chunk(take_anchor())));
  } catch (...) {
    unlink(buffer_.path().c_str());
    throw;
  }

  // The magic comes last: a reader takes a buffer without it for one that was never used.
  *buffer() = {.magic = {},
               .stream_id = id_,
               .address = reinterpret_cast<uint64_t>(buffer()),
               .flags = counter_is_used() ? format::chunk_flag::counts_ticks : uint8_t{0},
               .size_kib = static_cast<uint16_t>(setup.buffer_size >> 10),
               .wanted_room = room_for_a_call};
  empty_buffer();
  if (setup.first_clock) {
    put_clock(buffer(), *setup.first_clock);
    put_record(buffer(), event::ThreadExecute::code,
               event::ThreadExecute{cpu_, event::created_by_weft, 0});
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  buffer()->magic = format::buffer_magic;
}

void ThreadStream::empty_buffer() {
  format::BufferHeader* header = buffer();
  std::atomic_ref(header->records_end).store(header->address + sizeof *header);
  header->clocks_begin = header->address + buffer_.bytes().size();
  header->high_clock = header->high_ticks = format::BufferHeader::no_clock;
  header->flags &= has_runtime_ ? 0 : format::chunk_flag::counts_ticks;
}

void ThreadStream::store(format::BufferContent content, uint8_t flags) {
  if (!landmarks_.empty())
    file_.append(bytes_of(format::landmark_chunk(
        std::exchange(landmarks_, {}), flags & format::chunk_flag::counts_ticks, take_anchor())));
  file_.append(encoder_.encode(content, flags, take_anchor()));
}

// A kill at any point leaves each event in exactly one valid place. Until the chunk is whole, the
// buffer counts. From then on `flushed_chunks` lags behind the stream and marks the buffer stale,
// until it has been emptied.
void ThreadStream::flush(bool is_between_calls) {
  const std::lock_guard lock(writing_);
  if (closed_) return;
  format::BufferHeader* header = buffer();
  if (!is_between_calls) note_lasting(header);
  put_now(header, format::flush_begin);
  const Bytes bytes = buffer_.bytes();
  const Bytes clocks = bytes.subspan(header->clocks_begin - header->address);
  store({bytes.first(header->records_end - header->address).subspan(sizeof *header),
         {reinterpret_cast<const uint32_t*>(clocks.data()), clocks.size() / sizeof(uint32_t)},
         header->high_clock},
        header->flags);
  empty_buffer();
  if (is_between_calls && !has_runtime_) header->flags |= format::chunk_flag::only_calls;
  ++std::atomic_ref(header->flushed_chunks);
  put_now(header, format::flush_end);
}

void ThreadStream::describe(const format::Attributes& attributes) {
  const std::lock_guard lock(writing_);
  if (!closed_) file_.append(bytes_of(attributes.chunk(take_anchor())));
}

void ThreadStream::add(const format::Landmark& landmark) {
  const std::lock_guard lock(writing_);
  landmarks_.push_back(landmark);
}

void ThreadStream::call_for_attention() {
  std::atomic_ref(buffer()->wanted_room).store(UINT32_MAX, std::memory_order_relaxed);
}

void ThreadStream::make_room(uint32_t bytes, bool is_between_calls) {
  std::atomic_ref(buffer()->wanted_room).store(room_for_a_call);
  if (room_in(buffer()) < uint64_t{bytes} + room_for_a_call) flush(is_between_calls);
  if (room_in(buffer()) >= room_for_a_call) follow_affinity();  // A closed stream stays full.
}

void ThreadStream::hand_over() {
  has_runtime_ = true;
  if ((buffer()->flags & format::chunk_flag::counts_ticks) != 0) flush(false);
}

void ThreadStream::follow_affinity() {
  if (has_runtime_) return;
  const int cpu = bound_cpu(allowed_cpus());
  if (cpu == cpu_) return;
  cpu_ = cpu;
  note_lasting(buffer());
  put_now(buffer(), event::AffinitySet::code, event::AffinitySet{cpu, 1});
}

// The owner may still be appending, so the end goes into a chunk of its own, not into the buffer.
void ThreadStream::close() {
  const std::lock_guard lock(writing_);
  if (closed_) return;
  closed_ = true;
  call_for_attention();
  format::BufferHeader* header = buffer();
  const uint64_t records_end = std::atomic_ref(header->records_end).load() - header->address;
  const auto content = format::scan_buffer(buffer_.bytes(), records_end);
  if (!content) fail("the program has written over " + buffer_.path(), EFAULT);
  store(*content, header->flags & ~format::chunk_flag::only_calls);

  const uint64_t end = now_for(header);
  const auto low = static_cast<uint32_t>(end), high = static_cast<uint32_t>(end >> 32);
  const uint32_t records[] = {format::record_head(format::high_clock_code, sizeof high), high,
                              format::record_head(event::ThreadEnd::code, sizeof(event::ThreadEnd)),
                              1};
  store({std::as_bytes(std::span(records)), {&low, 1}, high},
        (header->flags & format::chunk_flag::counts_ticks) | format::chunk_flag::last);
  unlink(buffer_.path().c_str());
}

}  // namespace weft::record
