// One thread's stream: its buffer, and the flush that moves the buffer into the stream file.
#pragma once

#include <mutex>
#include <optional>

#include "tracer/record/process_setup.hpp"
#include "tracer/record/stream_file.hpp"

namespace weft::record {

// Only its own thread appends and flushes; any thread may close it. Failures throw.
//
// It has no buffer until the thread records something. While it has only samples the thread
// allocates no memory here, since its first allocation would cost the process an arena of 64 MiB.
class ThreadStream {
 public:
  explicit ThreadStream(ProcessSetup& process);

  // On its own thread. Without `first_clock`, a runtime will start the thread.
  void open(int ordinal, std::optional<uint64_t> first_clock);

  format::BufferHeader* buffer() const { return header_; }  // Or null.

  // Makes the buffer or flushes it, if need be.
  void make_room(uint32_t bytes);
  // The same for a signal handler, which neither allocates nor waits. Returns an errno, which is
  // EBUSY if it may try again.
  int make_room_in_handler(uint32_t bytes) noexcept;
  // Records it if the thread's binding has changed.
  void follow_affinity();
  // From any thread: has the owner call make_room before its next call.
  void call_for_attention();
  void note_stop(int error);
  void describe(format::Attributes attributes);
  void note_mpi_call();
  // From here on a runtime gives the times, in nanoseconds, and the CPU.
  void hand_over();
  // Ends the thread, stores what it has published and removes the buffer file.
  void close();
  // On its own thread, after that. Returns whether the thread has allocated memory here.
  bool release_buffer();
  bool has_runtime() const { return has_runtime_; }

 private:
  uint8_t clock_flag() const;
  uint64_t read_own_clock() const;
  int announce_buffer();
  int append_attributes(format::Attributes& attributes, bool pins);
  int store(Bytes chunk);
  template <class Payload>
  int store_alone(const Payload& payload, uint64_t clock, uint8_t flags);
  void flush();
  int flush(format::Encoder& encoder);
  format::BufferContent begin_flush();
  void empty_buffer();

  ProcessSetup& process_;
  const uint64_t id_;
  format::Attributes attributes_;
  int ordinal_ = 0;
  std::optional<StreamFile> file_;
  Journal& journal_;
  Journal::Account account_;
  BufferFile buffer_;
  std::atomic<format::BufferHeader*> header_ = nullptr;
  std::optional<format::Encoder> encoder_;
  std::mutex writing_;
  bool closed_ = false, calls_mpi_ = false;
  bool has_runtime_ = false;
  int cpu_ = -1;
};

}  // namespace weft::record
