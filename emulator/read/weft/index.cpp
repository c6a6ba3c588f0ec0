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

  std::optional<StreamIndex> run() && {
    if (!read_header()) return std::nullopt;
    walk_chunks();
    if (!index_.is_closed && index_.attribute(format::attribute::has_buffer) != "0") {
      // A running writer stores a chunk before it reuses the buffer. So if the copy is torn, the
      // second walk finds that chunk, and the copy counts as stale.
      const std::optional<BufferCopy> buffer = copy_buffer();
      walk_chunks();
      if (buffer && !index_.is_closed) use(*buffer);
    }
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
      event_chunks_ += chunk.kind == format::ChunkKind::events ? 1 : 0;
      if (chunk.kind < format::ChunkKind::events || chunk.kind > format::ChunkKind::landmarks)
        ++unknown_chunks_;
      index_.is_closed = (chunk.flags & format::chunk_flag::last) != 0;
      index_.has_regions =
          index_.has_regions || (chunk.flags & format::chunk_flag::has_regions) != 0;
      index_.intact_size = body + chunk.body_size;
      if ((chunk.flags & format::chunk_flag::has_definitions) != 0)
        index_.definitions_end = index_.intact_size;
      if (chunk.anchor.nanoseconds != 0) add_anchor(chunk.anchor);
    }
  }

  // Keeps a long stream's anchors few, and always the newest.
  void add_anchor(format::Anchor anchor) {
    auto& anchors = index_.anchors;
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
    if (buffer.header.flushed_chunks < event_chunks_) {
      damage_.clear();  // The writer has gone on since, and may be in the middle of a chunk.
      return;
    }
    if (buffer.header.flushed_chunks > event_chunks_) {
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
  uint64_t event_chunks_ = 0, unknown_chunks_ = 0;
  std::string damage_;
  fs::path buffer_path_;
};

}  // namespace

std::string StreamIndex::attribute(std::string_view key) const {
  for (auto attribute = attributes.rbegin(); attribute != attributes.rend(); ++attribute) {
    if (attribute->key == key) return attribute->value;
  }
  return {};
}

std::optional<StreamIndex> index_stream(const fs::path& path, const FilePart& bytes,
                                        Anomalies& anomalies) {
  return Indexer(path, bytes, anomalies).run();
}

void copy_stream(const std::shared_ptr<const StreamIndex>& index,
                 const std::function<void(std::string_view)>& take) {
  const InputFile file(index->bytes);
  std::vector<std::byte> block(std::min<uint64_t>(index->intact_size, 1 << 20));
  for (uint64_t offset = 0; offset < index->intact_size; offset += block.size()) {
    block.resize(std::min<uint64_t>(block.size(), index->intact_size - offset));
    if (file.read(offset, block).size() < block.size())
      throw Refusal("{} has become shorter while it was read", index->path.string());
    take(text_of(block));
  }
  if (index->is_closed) return;
  take(index->unflushed);
  format::Attributes ending;
  ending.add(format::attribute::has_buffer, 0);
  if (index->stop_errno != 0) ending.add(format::attribute::stop_errno, index->stop_errno);
  take(ending.chunk({}));
}

}  // namespace weft
