// Goes through a thread's chunks of events, wherever they are stored, from a checkpoint on.
#pragma once

#include "emulator/read/weft/index.hpp"

namespace weft {

class ChunkWalk {
 public:
  // Without a checkpoint, from the start.
  ChunkWalk(std::shared_ptr<const StreamIndex> index, const Checkpoint* start);

  // To the next one that has events, and all these flags. False at the end, or after damage.
  bool next(uint8_t wanted_flags = 0);
  const format::ChunkHeader& header() const { return header_; }
  Bytes body(std::vector<std::byte>& room) const;
  bool is_in_memory() const { return !copy_.empty(); }
  std::string place() const;  // For a message.
  bool is_damaged() const { return is_damaged_; }
  uint64_t bytes_passed() const { return bytes_passed_; }

 private:
  enum class Source : uint8_t { carried, stream, segment, buffer };

  bool step(std::optional<InputFile>& stream, bool wants_definitions);
  void take_copy(std::string_view chunk);
  void leave_out_passed();

  std::shared_ptr<const StreamIndex> index_;
  std::string carried_;
  format::Resumption start_{.offset = sizeof(format::StreamHeader)};
  Source source_ = Source::carried;
  uint64_t offset_ = 0, next_offset_ = 0, bytes_passed_ = 0;
  uint64_t number_ = 0, next_number_ = 0;
  size_t next_piece_ = 0;
  format::ChunkHeader header_;
  std::string copy_;  // The whole chunk, if it is in no file as it is.
  bool has_ended_ = false, is_damaged_ = false;
};

// Gives `take` the bytes of a stream that needs no other file.
void copy_stream(const std::shared_ptr<const StreamIndex>& index, int64_t kept_from,
                 const std::function<void(std::string_view)>& take);

}  // namespace weft
