// One thread's stream: its buffer, and the flush that moves the buffer into the stream file.
#pragma once

#include <sched.h>

#include <mutex>
#include <optional>

#include "tracer/format/encoder.hpp"
#include "tracer/record/files.hpp"

namespace weft::record {

// Only its own thread appends and flushes; any thread may close it. Failures throw.
class ThreadStream {
 public:
  struct Setup {
    std::string stem;           // The stream's path, less the suffix.
    std::string buffer_folder;  // Empty to keep the buffer beside the stream.
    uint32_t buffer_size;
    bool stays_open;
    format::Anchor process_start;
    std::optional<uint64_t> first_clock;  // None if a runtime will start the thread.
    format::Attributes attributes;
  };

  explicit ThreadStream(const Setup& setup);

  format::BufferHeader* buffer() const { return buffer_.header(); }

  // Flushes if need be, and looks whether the thread's binding has changed.
  void make_room(uint32_t bytes, bool is_between_calls = false);
  // From any thread: has the owner call make_room before its next call.
  void call_for_attention();
  void describe(const format::Attributes& attributes);
  // It is stored with the next flush.
  void add(const format::Landmark& landmark);
  // From here on a runtime gives the times, in nanoseconds, and the CPU.
  void hand_over();
  // Ends the thread, stores what it has published and removes the buffer file.
  void close();

 private:
  void store(format::BufferContent content, uint8_t flags);
  void flush(bool is_between_calls);
  void empty_buffer();
  void follow_affinity();

  uint64_t id_;
  StreamFile file_;
  BufferFile buffer_;
  format::Encoder encoder_;
  std::vector<format::Landmark> landmarks_;
  std::mutex writing_;
  bool closed_ = false;
  bool has_runtime_;
  int cpu_ = -1;
};

uint64_t random_id();

}  // namespace weft::record
