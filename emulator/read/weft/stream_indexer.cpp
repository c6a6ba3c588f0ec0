#include "emulator/read/weft/stream_indexer.hpp"

#include <algorithm>

#include "emulator/read/weft/tick_scale.hpp"
#include "emulator/text/text.hpp"
#include "tracer/format/checksum.hpp"
#include "tracer/format/encoder.hpp"

namespace weft {

bool StreamIndexer::read_attributes_at(const std::vector<uint64_t>& offsets) {
  const InputFile file(index_.bytes);
  return std::ranges::all_of(offsets, [&](uint64_t offset) {
    const std::optional<format::ChunkHeader> chunk = chunk_at(file, offset);
    if (chunk) add_anchor(chunk->anchor);
    return chunk && read_attributes(file, *chunk, offset + sizeof *chunk);
  });
}

std::string StreamIndexer::first_attribute(std::string_view key) const {
  const auto found = std::ranges::find(index_.attributes, key, &StreamIndex::Attribute::key);
  return found != index_.attributes.end() ? found->value : "";
}

bool StreamIndexer::resume(const Checkpoint::Thread& from) {
  const InputFile file(index_.bytes);
  const format::Resumption& place = from.place;
  if (place.offset > file.size() ||
      (place.offset + sizeof(format::ChunkHeader) <= file.size() &&
       !chunk_at(file, place.offset)) ||
      !read_attributes_at(from.attribute_offsets))
    return false;
  index_.intact_size = place.offset;
  index_.definitions_end = place.definitions_end;
  take_place(place);
  return true;
}

std::optional<StreamIndex> StreamIndexer::run(SegmentIndex* segments) && {
  walk_chunks();
  index_.ordinal = std::atoll(first_attribute(format::attribute::streams).c_str()) - 1;
  const std::string keep = index_.attribute(format::attribute::keep);
  if (!keep.empty() && keep != "0" && !enter_segments(segments)) return std::nullopt;
  if (!index_.is_closed && index_.attribute(format::attribute::has_buffer) != "0") {
    // A running writer stores a chunk before it reuses the buffer. So if the copy is torn, the
    // second walk finds that chunk, and the copy counts as stale.
    const std::optional<BufferCopy> buffer = copy_buffer();
    walk_chunks();
    if (buffer && !index_.is_closed) use(*buffer);
  }
  for (const Piece& piece : index_.pieces) add_anchor(piece.header.anchor);
  if (!damage_.empty()) {
    anomalies_.add(Anomaly::damaged_file,
                   fmt::format("{}: {} at offset {}; the events from there on are lost",
                               index_.path.string(), damage_, index_.intact_size));
  }
  if (unknown_chunks_ > 0) {
    anomalies_.add(Anomaly::unknown_chunk,
                   fmt::format("{} has {} of a kind that this weft does not know and leaves out; "
                               "a newer weft may show more",
                               index_.path.string(), counted(unknown_chunks_, "chunk")));
  }
  if (index_.attributes.empty()) return std::nullopt;
  return std::move(index_);
}

std::optional<format::ChunkHeader> StreamIndexer::chunk_at(const InputFile& file, uint64_t offset) {
  format::ChunkHeader chunk;
  const bool is_sound = file.read(offset, chunk) && format::is_sound(chunk) &&
                        chunk.body_size <= format::max_chunk_bytes;
  return is_sound ? std::optional(chunk) : std::nullopt;
}

void StreamIndexer::take_place(const format::Resumption& place) {
  index_.event_chunks = place.chunks;
  take_flags(place.flags);
}

void StreamIndexer::take_flags(uint32_t flags) {
  index_.is_closed = index_.is_closed || (flags & format::chunk_flag::last) != 0;
  index_.has_regions = index_.has_regions || (flags & format::chunk_flag::has_regions) != 0;
}

// False if nothing of the thread is left.
bool StreamIndexer::enter_segments(SegmentIndex* segments) {
  if (segments == nullptr) {
    anomalies_.add(Anomaly::damaged_file, index_.path.string() +
                                              " has its events in segments that go with its "
                                              "process's first stream, which is missing");
    return false;
  }
  segments_ = segments;
  index_.is_in_segments = true;
  index_.checkpoints = segments->checkpoints;
  walk_chunks();
  const Checkpoint* first = segments->first_checkpoint.get();
  return first == nullptr || first->find(index_.stream_id) != nullptr ||
         !first->has_forgotten(index_.ordinal);
}

void StreamIndexer::walk_segments() {
  segments_->walk();
  index_.event_chunks = 0;
  const Checkpoint* first = segments_->first_checkpoint.get();
  if (const auto* own = first != nullptr ? first->find(index_.stream_id) : nullptr)
    take_place(own->place);
  index_.pieces = segments_->pieces_of(index_.stream_id);
  for (const Piece& piece : index_.pieces) {
    index_.event_chunks = std::max(index_.event_chunks, piece.number + piece.chunks);
    take_flags(piece.header.flags);
  }
}

bool StreamIndexer::read_header() {
  const InputFile file(index_.bytes);
  const bool whole = file.read(0, header_);
  const char* fault = nullptr;
  if (file.size() == 0) {
    fault = "is empty";
  } else if (header_.magic != format::stream_magic) {
    fault = "is not a weft stream";
  } else if (whole && header_.version > format::version) {
    throw Refusal("{} has format version {}, and this weft reads up to {}; use a newer weft",
                  index_.path.string(), header_.version, format::version);
  } else if (!whole || !format::is_sound(header_)) {
    fault = "has a damaged header at offset 0";
  }
  if (fault != nullptr) anomalies_.add(Anomaly::damaged_file, index_.path.string() + " " + fault);
  index_.intact_size = sizeof header_;
  index_.stream_id = header_.stream_id;
  index_.anchors = {header_.anchor};
  return fault == nullptr;
}

void StreamIndexer::walk_chunks() {
  walk_stream();
  if (segments_ != nullptr) walk_segments();
}

void StreamIndexer::walk_stream() {
  const InputFile file(index_.bytes);
  damage_.clear();
  index_.file_size = file.size();
  while (index_.intact_size < file.size() && !index_.is_closed) {
    format::ChunkHeader chunk;
    const bool whole = file.read(index_.intact_size, chunk);
    const uint64_t body = index_.intact_size + sizeof chunk;
    if (whole && (!format::is_sound(chunk) || chunk.body_size > format::max_chunk_bytes)) {
      damage_ = "a chunk's header is damaged";
    } else if (!whole || body + chunk.body_size > file.size()) {
      damage_ = "the file is cut inside the chunk";
    } else if (chunk.kind == format::ChunkKind::attributes && !read_attributes(file, chunk, body)) {
      damage_ = "a chunk is damaged";
    }
    if (!damage_.empty()) return;
    index_.event_chunks += chunk.kind == format::ChunkKind::events ? 1 : 0;
    if (chunk.kind < format::ChunkKind::events || chunk.kind > format::ChunkKind::landmarks)
      ++unknown_chunks_;
    take_flags(chunk.flags);
    index_.intact_size = body + chunk.body_size;
    if ((chunk.flags & format::chunk_flag::has_definitions) != 0)
      index_.definitions_end = index_.intact_size;
    add_anchor(chunk.anchor);
  }
}

// Keeps a long stream's anchors few, and always the newest.
void StreamIndexer::add_anchor(format::Anchor anchor) {
  auto& anchors = index_.anchors;
  if (anchor.nanoseconds < anchors.back().nanoseconds) return;
  const uint64_t spacing =
      std::max(TickScale::least_spacing, (anchor.nanoseconds - anchors[0].nanoseconds) / 64);
  if (anchors.size() >= 2 && anchors.back().nanoseconds - anchors.end()[-2].nanoseconds < spacing) {
    anchors.pop_back();
  }
  anchors.push_back(anchor);
}

bool StreamIndexer::read_attributes(const InputFile& file, const format::ChunkHeader& chunk,
                                    uint64_t offset) {
  std::vector<std::byte> body(chunk.body_size);
  if (format::checksum(file.read(offset, body)) != chunk.body_checksum) return false;
  std::string_view text = text_of(body);
  const auto take = [&] {
    std::string word(text.substr(0, text.find('\0')));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    return word;
  };
  while (!text.empty()) index_.attributes.push_back({take(), take(), chunk.anchor.nanoseconds});
  return true;
}

std::optional<StreamIndexer::BufferCopy> StreamIndexer::copy_buffer() {
  const fs::path elsewhere = index_.attribute(format::attribute::buffer);
  const fs::path beside = elsewhere.empty()
                              ? fs::path(index_.path).replace_extension(format::buffer_suffix)
                              : index_.path.parent_path() / elsewhere.filename();
  std::error_code error;
  const fs::path path = fs::exists(beside, error) || elsewhere.empty() ? beside : elsewhere;
  if (!fs::exists(path, error)) {
    walk_chunks();  // The program may have ended just now.
    if (index_.is_closed || index_.attributes.empty()) return std::nullopt;
    const std::string advice = elsewhere.empty()
                                   ? ""
                                   : fmt::format("; copy it from host {} into {}",
                                                 index_.attribute(format::attribute::host),
                                                 index_.path.parent_path().string());
    anomalies_.add(Anomaly::missing_buffer,
                   fmt::format("{} is missing, and with it the thread's last events{}",
                               path.string(), advice));
    return std::nullopt;
  }
  const InputFile file(path);
  BufferCopy buffer{
      {}, std::vector<std::byte>(std::min<uint64_t>(file.size(), format::max_chunk_bytes))};
  // The count of flushes is read first, then the cursor, then the events up to the cursor.
  format::BufferHeader first;
  const bool whole = file.read(0, first) && file.read(0, buffer.header);
  buffer.header.flushed_chunks = first.flushed_chunks;
  file.read(0, buffer.bytes);
  if (whole && first.magic == format::Magic{}) return std::nullopt;  // Never used.
  if (!whole || first.magic != format::buffer_magic || first.stream_id != header_.stream_id ||
      file.size() != uint64_t{first.size_kib} << 10) {
    anomalies_.add(
        Anomaly::damaged_file,
        path.string() +
            " is damaged, or another stream's buffer; the thread's last events are lost");
    return std::nullopt;
  }
  buffer_path_ = path;
  return buffer;
}

void StreamIndexer::use(const BufferCopy& buffer) {
  index_.stop_errno = buffer.header.stop_errno;
  if (buffer.header.flushed_chunks < index_.event_chunks) {
    damage_.clear();  // The writer has gone on since, and may be in the middle of a chunk.
    return;
  }
  if (buffer.header.flushed_chunks > index_.event_chunks) {
    if (damage_.empty()) damage_ = "the file is cut";
    return;
  }
  damage_.clear();  // A chunk that was being written holds what the buffer still has.
  const auto content =
      format::scan_buffer(buffer.bytes, buffer.header.records_end - buffer.header.address);
  if (!content) {
    anomalies_.add(Anomaly::damaged_file,
                   buffer_path_.string() + " is damaged; the thread's last events are lost");
    return;
  }
  index_.has_regions =
      index_.has_regions || (buffer.header.flags & format::chunk_flag::has_regions) != 0;
  format::Encoder encoder;
  const Bytes chunk = encoder.encode(*content, buffer.header.flags, {});
  index_.unflushed = text_of(chunk);
  index_.unflushed_size = chunk.size();
}

}  // namespace weft
