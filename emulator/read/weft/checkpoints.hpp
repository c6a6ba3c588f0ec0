// A process's checkpoints, in a file of their own or in its segments.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "emulator/files/input_file.hpp"
#include "tracer/format/layout.hpp"

namespace weft {

struct Checkpoint {
  struct Thread {
    format::Resumption place;
    std::vector<uint64_t> attribute_offsets;
    std::string carried;  // Chunks of events.
  };

  // Null for one that it does not list.
  const Thread* find(uint64_t stream_id) const;
  // Of such a thread: whether it had ended, or else has begun later.
  bool has_forgotten(int64_t ordinal) const { return ordinal < header.record_bytes; }

  format::ChunkHeader header;
  std::map<uint64_t, Thread> threads;
};

// The file of checkpoints, or a segment.
struct SideFile {
  // A running job may remove a segment, which stays readable while it is held open.
  std::shared_ptr<const InputFile> open() const {
    return held != nullptr ? held : std::make_shared<InputFile>(fs::path(path));
  }

  std::string path;
  std::shared_ptr<const InputFile> held;

  void serialize(auto& archive) { archive(path); }
};

class Checkpoints {
 public:
  struct Place {
    format::ChunkHeader header;
    uint32_t file;
    uint64_t offset;
  };

  // Those of a file of checkpoints, as far as it goes now. None if it is not of that stream.
  static std::shared_ptr<Checkpoints> of_file(const fs::path& path, uint64_t first_stream_id);

  // The last for which this holds, as it must for all before that.
  std::optional<Place> last(const std::function<bool(const format::ChunkHeader&)>& holds) const;
  // Null if it is damaged.
  std::shared_ptr<const Checkpoint> read(const Place& place) const;
  // Some that are spread over a file of checkpoints. They stand in for those of unread chunks.
  std::vector<format::Anchor> some_anchors() const;

  void serialize(auto& archive) { archive(files, listed, has_dropped, size_); }

  std::vector<SideFile> files;
  std::vector<Place> listed;  // Those of segments, in order.
  bool has_dropped = false;   // The events before the first of those are gone.

 private:
  std::optional<Place> next_from(const InputFile& file, uint64_t offset, uint64_t end) const;

  uint64_t size_ = 0;  // Of a file of checkpoints.
};

}  // namespace weft
