#include "emulator/write/weft/stream_file.hpp"

#include <algorithm>

#include "tracer/format/checksum.hpp"

namespace weft {

WeftStreamFile::WeftStreamFile(const fs::path& path, const format::Attributes& attributes,
                               size_t chunk_bytes)
    : file_(path), chunk_bytes_(chunk_bytes) {
  format::StreamHeader header;
  header.checksum = format::header_checksum(header);
  file_.append({reinterpret_cast<const char*>(&header), sizeof header});
  file_.append(attributes.chunk({}));
}

void WeftStreamFile::add(int64_t time, Code code, Bytes payload) {
  if (format::has_clock(code)) {
    if (records_.size() > chunk_bytes_) flush();
    const int64_t last = std::exchange(time_, std::max(time, time_));
    if (records_.empty() || last >> 32 != time_ >> 32) {
      put(format::record_head(format::high_clock_code, sizeof(uint32_t)));
      put(static_cast<uint32_t>(time_ >> 32));
    }
    clocks_.push_back(static_cast<uint32_t>(time_));
  }
  if (model_of(code) == format::definition_model) flags_ |= format::chunk_flag::has_definitions;
  put(format::record_head(code, std::min(payload.size(), format::long_size)));
  if (payload.size() >= format::long_size) put(static_cast<uint32_t>(payload.size()));
  records_ += text_of(payload);
}

void WeftStreamFile::flush() {
  std::ranges::reverse(clocks_);
  file_.append(
      text_of(encoder_.encode({bytes_of(records_), clocks_, static_cast<uint32_t>(time_ >> 32)},
                              std::exchange(flags_, 0), {})));
  records_.clear();
  clocks_.clear();
}

void WeftStreamFile::commit(bool has_ended) {
  if (has_ended) flags_ |= format::chunk_flag::last;
  flush();
  file_.commit();
}

}  // namespace weft
