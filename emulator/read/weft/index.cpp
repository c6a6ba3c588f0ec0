#include "emulator/read/weft/index.hpp"

#include "emulator/read/weft/tick_scale.hpp"
#include "emulator/text/text.hpp"
#include "tracer/format/checksum.hpp"
#include "tracer/format/encoder.hpp"

namespace weft {
namespace {

struct BufferCopy {
  format::BufferHeader header;
  std::vector<std::byte> bytes;
};

class Indexer {
 public:
  Indexer(const fs::path& path, const FilePart& bytes, Anomalies& anomalies)
      : anomalies_(anomalies) {
    index_.path = path;
    index_.bytes = bytes;
  }

  bool begin() { return read_header(); }
  uint64_t stream_id() const { return index_.stream_id; }

  bool read_attributes_at(const std::vector<uint64_t>& offsets) {
    const InputFile file(index_.bytes);
    return std::ranges::all_of(offsets, [&](uint64_t offset) {
      const std::optional<format::ChunkHeader> chunk = chunk_at(file, offset);
      if (chunk) add_anchor(chunk->anchor);
      return chunk && read_attributes(file, *chunk, offset + sizeof *chunk);
    });
  }

  std::string first_attribute(std::string_view key) const {
    const auto found = std::ranges::find(index_.attributes, key, &StreamIndex::Attribute::key);
    return found != index_.attributes.end() ? found->value : "";
  }

  // Passes over what comes before a checkpoint. False if the file does not fit that.
  bool resume(const Checkpoint::Thread& from) {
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

  std::optional<StreamIndex> run(SegmentIndex* segments) && {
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

 private:
  static std::optional<format::ChunkHeader> chunk_at(const InputFile& file, uint64_t offset) {
    format::ChunkHeader chunk;
    const bool is_sound = file.read(offset, chunk) &&
                          chunk.checksum == format::header_checksum(chunk) &&
                          chunk.body_size <= format::max_chunk_bytes;
    return is_sound ? std::optional(chunk) : std::nullopt;
  }

  void take_place(const format::Resumption& place) {
    index_.event_chunks = place.chunks;
    take_flags(place.flags);
  }

  void take_flags(uint32_t flags) {
    index_.is_closed = index_.is_closed || (flags & format::chunk_flag::last) != 0;
    index_.has_regions = index_.has_regions || (flags & format::chunk_flag::has_regions) != 0;
  }

  // False if nothing of the thread is left.
  bool enter_segments(SegmentIndex* segments) {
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

  void walk_segments() {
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

  bool read_header() {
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
    } else if (!whole || header_.checksum != format::header_checksum(header_)) {
      fault = "has a damaged header at offset 0";
    }
    if (fault != nullptr) anomalies_.add(Anomaly::damaged_file, index_.path.string() + " " + fault);
    index_.intact_size = sizeof header_;
    index_.stream_id = header_.stream_id;
    index_.anchors = {header_.anchor};
    return fault == nullptr;
  }

  void walk_chunks() {
    walk_stream();
    if (segments_ != nullptr) walk_segments();
  }

  void walk_stream() {
    const InputFile file(index_.bytes);
    damage_.clear();
    index_.file_size = file.size();
    while (index_.intact_size < file.size() && !index_.is_closed) {
      format::ChunkHeader chunk;
      const bool whole = file.read(index_.intact_size, chunk);
      const uint64_t body = index_.intact_size + sizeof chunk;
      if (whole && (chunk.checksum != format::header_checksum(chunk) ||
                    chunk.body_size > format::max_chunk_bytes)) {
        damage_ = "a chunk's header is damaged";
      } else if (!whole || body + chunk.body_size > file.size()) {
        damage_ = "the file is cut inside the chunk";
      } else if (chunk.kind == format::ChunkKind::attributes &&
                 !read_attributes(file, chunk, body)) {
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
  void add_anchor(format::Anchor anchor) {
    auto& anchors = index_.anchors;
    if (anchor.nanoseconds < anchors.back().nanoseconds) return;
    const uint64_t spacing =
        std::max(TickScale::least_spacing, (anchor.nanoseconds - anchors[0].nanoseconds) / 64);
    if (anchors.size() >= 2 &&
        anchors.back().nanoseconds - anchors.end()[-2].nanoseconds < spacing) {
      anchors.pop_back();
    }
    anchors.push_back(anchor);
  }

  bool read_attributes(const InputFile& file, const format::ChunkHeader& chunk, uint64_t offset) {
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

  std::optional<BufferCopy> copy_buffer() {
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

  void use(const BufferCopy& buffer) {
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

  Anomalies& anomalies_;
  StreamIndex index_;
  format::StreamHeader header_;
  SegmentIndex* segments_ = nullptr;
  uint64_t unknown_chunks_ = 0;
  std::string damage_;
  fs::path buffer_path_;
};

// The files of one process.
class ProcessIndexer {
 public:
  ProcessIndexer(std::span<const fs::path> paths, std::function<FilePart(const fs::path&)> part_of)
      : paths_(paths), part_of_(std::move(part_of)) {}

  // False if it should be tried again: without the checkpoints, or after a writer has overtaken it.
  bool index(bool is_first_try, Anomalies& anomalies) {
    streams.clear();
    segments_.reset();
    std::vector<Indexer> indexers;
    std::shared_ptr<Checkpoints> checkpoints;
    for (const fs::path& path : paths_) {
      if (path.extension() != format::stream_suffix || has_been_dropped(path)) continue;
      if (!indexers.emplace_back(path, part_of_(path), anomalies).begin()) {
        indexers.pop_back();
        continue;
      }
      if (!path.stem().string().ends_with(".thread0")) continue;
      const fs::path beside = fs::path(path).replace_extension(format::checkpoints_suffix);
      if (is_first_try && std::ranges::count(paths_, beside) > 0)
        checkpoints = Checkpoints::of_file(beside, indexers.back().stream_id());
      if (part_of_(path).path == path)
        segments_.emplace(path, indexers.back().stream_id(), segment_numbers(is_first_try));
    }
    if (checkpoints != nullptr && !resume(*checkpoints, indexers)) return false;
    for (Indexer& indexer : indexers) {
      if (auto index = std::move(indexer).run(segments_ ? &*segments_ : nullptr))
        streams.push_back(std::move(*index));
    }
    if (checkpoints != nullptr && !streams.empty()) {
      for (StreamIndex& stream : streams) stream.checkpoints = checkpoints;
      std::ranges::copy(checkpoints->some_anchors(), std::back_inserter(streams[0].anchors));
    }
    if (!segments_ || std::ranges::none_of(streams, &StreamIndex::is_in_segments)) return true;
    if (segments_->is_overtaken()) return false;
    segments_->finish(anomalies, std::ranges::all_of(streams, &StreamIndex::is_closed));
    return true;
  }

  bool has_segments() const {
    return std::ranges::any_of(
        paths_, [](const fs::path& path) { return segment_number(path).has_value(); });
  }

  std::vector<StreamIndex> streams;

 private:
  bool has_been_dropped(const fs::path& stream) const {
    std::error_code error;
    return !fs::exists(part_of_(stream).path, error) && !error && has_segments();
  }

  std::vector<uint32_t> segment_numbers(bool are_listed) const {
    std::vector<uint32_t> numbers;
    const auto add = [&](const fs::path& path) {
      const auto number = segment_number(path);
      if (number && are_of_one_process(path, paths_[0])) numbers.push_back(*number);
    };
    if (are_listed) {
      std::ranges::for_each(paths_, add);
    } else {
      std::ranges::for_each(fs::directory_iterator(fs::absolute(paths_[0]).parent_path()), add);
    }
    return numbers;
  }

  static bool resume(const Checkpoints& checkpoints, std::span<Indexer> indexers) {
    const auto place = checkpoints.last([](const format::ChunkHeader& /*any*/) { return true; });
    const auto last = place ? checkpoints.read(*place) : nullptr;
    if (last == nullptr) return false;
    size_t resumed = 0;
    for (Indexer& indexer : indexers) {
      const Checkpoint::Thread* own = last->find(indexer.stream_id());
      resumed += own != nullptr && indexer.resume(*own) ? 1 : 0;
    }
    return resumed == last->threads.size();
  }

  std::span<const fs::path> paths_;
  std::function<FilePart(const fs::path&)> part_of_;
  std::optional<SegmentIndex> segments_;
};

}  // namespace

std::string StreamIndex::attribute(std::string_view key) const {
  for (auto attribute = attributes.rbegin(); attribute != attributes.rend(); ++attribute) {
    if (attribute->key == key) return attribute->value;
  }
  return {};
}

std::string first_attribute_of(const fs::path& stream, std::string_view key) {
  Anomalies of_no_interest;
  Indexer indexer(stream, {stream}, of_no_interest);
  try {
    return indexer.begin() && indexer.read_attributes_at({sizeof(format::StreamHeader)})
               ? indexer.first_attribute(key)
               : "";
  } catch (const Refusal&) {
    return "";
  }
}

bool are_of_one_process(const fs::path& one, const fs::path& other) {
  const auto stem_of = [](const fs::path& path) {
    const std::string name = path.filename().string();
    return name.substr(0, name.rfind(".thread"));
  };
  return stem_of(one) == stem_of(other);
}

std::vector<StreamIndex> index_process(std::span<const fs::path> paths,
                                       const std::function<FilePart(const fs::path&)>& part_of,
                                       Anomalies& anomalies) {
  constexpr int tries = 4;
  ProcessIndexer indexer(paths, part_of);
  for (int i = 0; i < tries; ++i) {
    Anomalies found(anomalies.is_strict());
    if (!indexer.index(i == 0, found)) continue;
    anomalies.add_all(found);
    return std::move(indexer.streams);
  }
  anomalies.add(
      Anomaly::damaged_file,
      fmt::format("the segments of {} are missing or damaged, and with them its events",
                  indexer.streams.empty() ? paths[0].string() : indexer.streams[0].path.string()));
  return {};
}

}  // namespace weft
