// Finds what one stream file holds, with its segments and what its buffer has not yet flushed.
#pragma once

#include "emulator/read/weft/index.hpp"

namespace weft {

class StreamIndexer {
 public:
  StreamIndexer(const fs::path& path, const FilePart& bytes, Anomalies& anomalies)
      : anomalies_(anomalies) {
    index_.path = path;
    index_.bytes = bytes;
  }

  bool begin() { return read_header(); }
  uint64_t stream_id() const { return index_.stream_id; }
  bool read_attributes_at(const std::vector<uint64_t>& offsets);
  std::string first_attribute(std::string_view key) const;
  // Passes over what comes before a checkpoint. False if the file does not fit that.
  bool resume(const Checkpoint::Thread& from);
  std::optional<StreamIndex> run(SegmentIndex* segments) &&;

 private:
  struct BufferCopy {
    format::BufferHeader header;
    std::vector<std::byte> bytes;
  };

  static std::optional<format::ChunkHeader> chunk_at(const InputFile& file, uint64_t offset);
  void take_place(const format::Resumption& place);
  void take_flags(uint32_t flags);
  bool enter_segments(SegmentIndex* segments);
  void walk_segments();
  bool read_header();
  void walk_chunks();
  void walk_stream();
  void add_anchor(format::Anchor anchor);
  bool read_attributes(const InputFile& file, const format::ChunkHeader& chunk, uint64_t offset);
  std::optional<BufferCopy> copy_buffer();
  void use(const BufferCopy& buffer);

  Anomalies& anomalies_;
  StreamIndex index_;
  format::StreamHeader header_;
  SegmentIndex* segments_ = nullptr;
  uint64_t unknown_chunks_ = 0;
  std::string damage_;
  fs::path buffer_path_;
};

}  // namespace weft
