// What a stream file's headers and its buffer say, without decoding the events.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "emulator/files/input_file.hpp"
#include "emulator/trace/anomalies.hpp"
#include "tracer/format/layout.hpp"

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
  bool is_closed = false, has_regions = false;
  int stop_errno = 0;
  // The events that were still in the buffer, as one more chunk.
  std::string unflushed;
  uint64_t unflushed_size = 0;  // Known to all workers, while only one has them.

  // The last value, or empty.
  std::string attribute(std::string_view key) const;
};

// Null if the file holds nothing of use. Safe while the program is still writing it.
std::optional<StreamIndex> index_stream(const fs::path& path, const FilePart& bytes,
                                        Anomalies& anomalies);

// Gives `take` the bytes of a stream that needs no buffer file.
void copy_stream(const std::shared_ptr<const StreamIndex>& index,
                 const std::function<void(std::string_view)>& take);

}  // namespace weft
