// Finds each thread's chunks in the segments of a process that has kept only its newest events.
#pragma once

#include "emulator/read/weft/checkpoints.hpp"
#include "emulator/trace/anomalies.hpp"

namespace weft {

// A chunk of events in a segment.
struct Piece {
  uint32_t file = 0;
  uint64_t offset = 0;
  uint64_t number = 0, chunks = 1;  // The first of the thread's that it stands for, and how many.
  format::ChunkHeader header;
  std::string copy;  // Of one in a slot, which may change.

  void serialize(auto& archive) { archive(file, offset, number, chunks, header, copy); }
};

// The number in the name of a segment.
std::optional<uint32_t> segment_number(const fs::path& path);

// Safe while the program is still writing them.
class SegmentIndex {
 public:
  // Their names begin as that of the process's first stream does.
  SegmentIndex(fs::path first_stream, uint64_t first_stream_id, std::vector<uint32_t> numbers);

  // Goes on to what has been written since.
  void walk();
  // Whether the writer has dropped even the last that has been found.
  bool is_overtaken() const;
  // From the first checkpoint on, if events before that are gone.
  std::vector<Piece> pieces_of(uint64_t stream_id) const;
  // Lets go of the files unless they may yet be removed.
  void finish(Anomalies& anomalies, bool is_closed);

  const std::shared_ptr<Checkpoints> checkpoints = std::make_shared<Checkpoints>();
  std::shared_ptr<const Checkpoint> first_checkpoint;  // If events before it are gone.

 private:
  struct Found {
    format::Frame frame;
    uint32_t file;
    uint64_t offset;  // After the frame.
    format::ChunkHeader header;
  };

  fs::path path_of(uint32_t number) const;
  bool open_next();
  bool take_frame(const InputFile& file);
  std::optional<Piece> read_slot(const Found& slot) const;
  void start_anew();

  const fs::path first_stream_;
  const uint64_t first_stream_id_;
  uint32_t next_number_ = 0, last_listed_ = 0;
  uint64_t offset_ = 0;  // In the last file.
  std::map<uint64_t, std::vector<Found>> frames_;
  std::vector<std::string> damage_;
};

}  // namespace weft
