// Writes one thread's stream of a weft trace, with clocks in nanoseconds.
#pragma once

#include "emulator/files/output_file.hpp"
#include "emulator/trace/trace.hpp"
#include "tracer/format/encoder.hpp"

namespace weft {

class WeftStreamFile {
 public:
  WeftStreamFile(const fs::path& path, const format::Attributes& attributes,
                 size_t chunk_bytes = 64 << 10);

  // An event that is earlier than the last gets the last one's time.
  void add(int64_t time, Code code, Bytes payload);
  template <class Payload>
  void add(int64_t time, const Payload& payload) {
    add(time, Payload::code, std::as_bytes(std::span(&payload, 1)));
  }
  int64_t time() const { return time_; }

  void commit(bool has_ended = true);

 private:
  void put(uint32_t word) { records_.append(reinterpret_cast<const char*>(&word), sizeof word); }
  void flush();

  OutputFile file_;
  size_t chunk_bytes_;
  format::Encoder encoder_;
  std::string records_;
  std::vector<uint32_t> clocks_;
  int64_t time_ = 0;
  uint8_t flags_ = 0;
};

}  // namespace weft
