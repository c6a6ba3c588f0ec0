// What a stream file's headers and its buffer say, without decoding the events.
#pragma once

#include <memory>
#include <optional>

#include "emulator/read/weft/segments.hpp"

namespace weft {

struct StreamIndex {
  struct Attribute {
    std::string key, value;
    uint64_t written_at;
  };

  fs::path path;  // In a packed trace, it only names the stream.
  FilePart bytes;
  uint64_t stream_id = 0;
  uint64_t file_size = 0;        // When it was last looked at.
  uint64_t intact_size = 0;      // The chunks end here.
  uint64_t definitions_end = 0;  // And the last that holds a definition.
  std::vector<Attribute> attributes;
  std::vector<format::Anchor> anchors;
  int64_t ordinal = 0;                       // Among the streams of its process.
  uint64_t event_chunks = 0;                 // All that it has had.
  std::shared_ptr<Checkpoints> checkpoints;  // The process's, or null.
  std::vector<Piece> pieces;
  bool is_in_segments = false, is_closed = false, has_regions = false;
  int stop_errno = 0;
  // The events that were still in the buffer, as one more chunk.
  std::string unflushed;
  uint64_t unflushed_size = 0;  // Known to all workers, while only one has them.

  // The last value, or empty.
  std::string attribute(std::string_view key) const;
};

// One that the stream has from its start; empty if it cannot be read.
std::string first_attribute_of(const fs::path& stream, std::string_view key);

// Whether the two are named as files of one process.
bool are_of_one_process(const fs::path& one, const fs::path& other);

// For the files of one process: its streams, and those that go with its first. Leaves out what
// holds nothing of use. Safe while the program is still writing them.
std::vector<StreamIndex> index_process(std::span<const fs::path> paths,
                                       const std::function<FilePart(const fs::path&)>& part_of,
                                       Anomalies& anomalies);

}  // namespace weft
