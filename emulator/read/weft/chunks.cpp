#include "emulator/read/weft/chunks.hpp"

#include "tracer/format/checksum.hpp"
#include "tracer/format/decoder.hpp"
#include "tracer/format/encoder.hpp"

namespace weft {

ChunkWalk::ChunkWalk(std::shared_ptr<const StreamIndex> index, const Checkpoint* start)
    : index_(std::move(index)) {
  if (start == nullptr) return;
  if (const Checkpoint::Thread* own = start->find(index_->stream_id)) {
    carried_ = own->carried;
    start_ = own->place;
  } else {
    has_ended_ = start->has_forgotten(index_->ordinal);
  }
}

void ChunkWalk::take_copy(std::string_view chunk) {
  header_ = load<format::ChunkHeader>(bytes_of(chunk));
  copy_ = chunk.substr(0, sizeof header_ + header_.body_size);
  copy_.resize(std::max(copy_.size(), sizeof header_));
}

bool ChunkWalk::step(std::optional<InputFile>& stream, bool wants_definitions) {
  copy_.clear();
  if (source_ == Source::carried && next_offset_ < carried_.size()) {
    take_copy(std::string_view(carried_).substr(next_offset_));
    next_offset_ += copy_.size();
    return true;
  }
  if (source_ == Source::carried) {
    carried_ = std::string();
    if ((start_.flags & format::chunk_flag::last) != 0) return false;
    source_ = index_->is_in_segments ? Source::segment : Source::stream;
    next_offset_ = start_.offset;
    next_number_ = start_.chunks;
  }
  if (source_ == Source::stream &&
      next_offset_ < (wants_definitions ? index_->definitions_end : index_->intact_size)) {
    offset_ = next_offset_;
    if (!stream) stream.emplace(index_->bytes);
    if (!stream->read(offset_, header_)) return false;
    // The index has not seen those before the last checkpoint.
    is_damaged_ = !format::is_sound(header_);
    next_offset_ = offset_ + sizeof header_ + header_.body_size;
    number_ = next_number_;
    next_number_ += header_.kind == format::ChunkKind::events ? 1 : 0;
    return !is_damaged_;
  }
  while (source_ == Source::segment && next_piece_ < index_->pieces.size()) {
    const Piece& piece = index_->pieces[next_piece_++];
    if (piece.number < start_.chunks) continue;
    header_ = piece.header;
    copy_ = piece.copy;
    offset_ = piece.offset;
    number_ = piece.number;
    return true;
  }
  if (source_ == Source::buffer || index_->unflushed.empty()) return false;
  source_ = Source::buffer;
  number_ = index_->event_chunks;
  take_copy(index_->unflushed);
  return number_ >= start_.chunks;
}

// The checkpoint has come in the middle of this chunk.
void ChunkWalk::leave_out_passed() {
  format::Decoder decoder;
  std::vector<std::byte> room;
  is_damaged_ = !decoder.decode(header_, body(room)) || start_.passed_bytes > header_.record_bytes;
  if (is_damaged_) return;
  uint32_t first_high[] = {format::record_head(format::high_clock_code, sizeof(uint32_t)), 0};
  uint32_t last_high = 0;
  size_t passed_clocks = 0;
  const Bytes all = decoder.records();
  format::Record record{};
  for (Bytes rest = all; format::take_record(rest, record);) {
    const bool is_passed = all.size() - rest.size() <= start_.passed_bytes;
    if (record.code == format::high_clock_code) last_high = load<uint32_t>(record.payload);
    if (is_passed) first_high[1] = last_high;
    passed_clocks += is_passed && format::has_clock(record.code) ? 1 : 0;
  }
  std::string records(text_of(std::as_bytes(std::span(first_high))));
  records += text_of(all.subspan(start_.passed_bytes));
  const auto clocks = decoder.clocks();
  take_copy(text_of(format::Encoder().encode(
      {bytes_of(records), clocks.first(clocks.size() - std::min(passed_clocks, clocks.size())),
       last_high},
      header_.flags, header_.anchor)));
}

bool ChunkWalk::next(uint8_t wanted_flags) {
  std::optional<InputFile> stream;
  while (!has_ended_ && step(stream, (wanted_flags & format::chunk_flag::has_definitions) != 0)) {
    bytes_passed_ += sizeof header_ + header_.body_size;
    if (header_.kind != format::ChunkKind::events || header_.record_bytes == 0 ||
        (header_.flags & wanted_flags) != wanted_flags)
      continue;
    if (source_ != Source::carried && number_ == start_.chunks && start_.passed_bytes > 0)
      leave_out_passed();
    if (is_damaged_) break;
    return true;
  }
  has_ended_ = true;
  return false;
}

Bytes ChunkWalk::body(std::vector<std::byte>& room) const {
  if (is_in_memory()) return bytes_of(copy_).subspan(sizeof header_);
  room.resize(std::min(header_.body_size, format::max_chunk_bytes));
  const uint64_t offset = offset_ + sizeof header_;
  if (source_ == Source::stream) return InputFile(index_->bytes).read(offset, room);
  const SideFile& segment = index_->checkpoints->files[index_->pieces[next_piece_ - 1].file];
  if (std::error_code error; segment.held == nullptr && !fs::exists(segment.path, error))
    throw Refusal(
        "the job has dropped {} while it was read; raise `ulimit -n`, so that weft can hold "
        "its files open",
        segment.path);
  return segment.open()->read(offset, room);
}

std::string ChunkWalk::place() const {
  if (source_ == Source::segment)
    return fmt::format("{}, offset {}",
                       index_->checkpoints->files[index_->pieces[next_piece_ - 1].file].path,
                       offset_);
  return index_->path.string() + (source_ == Source::carried ? ", in its checkpoint"
                                  : source_ == Source::buffer
                                      ? ", in its buffer"
                                      : fmt::format(", offset {}", offset_));
}

void copy_stream(const std::shared_ptr<const StreamIndex>& index, int64_t kept_from,
                 const std::function<void(std::string_view)>& take) {
  const InputFile file(index->bytes);
  std::vector<std::byte> block(std::min<uint64_t>(index->intact_size, 1 << 20));
  for (uint64_t offset = 0; offset < index->intact_size; offset += block.size()) {
    block.resize(std::min<uint64_t>(block.size(), index->intact_size - offset));
    if (file.read(offset, block).size() < block.size())
      throw Refusal("{} has become shorter while it was read", index->path.string());
    take(text_of(block));
  }
  format::Attributes ending;
  ending.add(format::attribute::has_buffer, 0);
  if (index->stop_errno != 0) ending.add(format::attribute::stop_errno, index->stop_errno);
  if (!index->is_in_segments) {
    if (index->is_closed) return;
    take(index->unflushed);
    return take(ending.chunk({}));
  }
  ending.add(format::attribute::keep, 0);
  const Checkpoints& checkpoints = *index->checkpoints;
  if (checkpoints.has_dropped) ending.add(format::attribute::kept_from, kept_from);
  take(ending.chunk({}));
  const auto start = checkpoints.has_dropped ? checkpoints.read(checkpoints.listed[0]) : nullptr;
  for (ChunkWalk walk(index, start.get()); walk.next();) {
    take(text_of(std::as_bytes(std::span(&walk.header(), 1))));
    take(text_of(walk.body(block)));
  }
  if (!index->is_closed) return;
  // A thread that had ended by the checkpoint has no last chunk. Anything after one is ignored.
  std::string last(sizeof(format::ChunkHeader), '\0');
  format::seal_in_place({.kind = format::ChunkKind::attributes, .flags = format::chunk_flag::last},
                        std::as_writable_bytes(std::span(last)));
  take(last);
}

}  // namespace weft
