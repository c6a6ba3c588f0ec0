#include "tracer/record/segments.hpp"

#include "tracer/format/checksum.hpp"

namespace weft::record {
namespace {

Bytes bytes_in(const auto& header) { return std::as_bytes(std::span(&header, 1)); }

format::Frame sealed(format::Frame frame, size_t size) {
  frame.size = static_cast<uint32_t>(size);
  frame.checksum = format::header_checksum(frame);
  return frame;
}

}  // namespace

void Segments::make_room(int64_t bytes) {
  while (used_ + bytes > static_cast<int64_t>(budget_) && segments_.size() > 1) {
    const Segment& oldest = segments_.front();
    files_.remove_segment(oldest.number);
    used_ -= oldest.size;
    for (const auto& [thread, reserved] : oldest.last_for) {
      files_.remove(thread, format::stream_suffix);
      used_ -= reserved;
    }
    segments_.erase(segments_.begin());
  }
}

void Segments::reserve(int64_t bytes) {
  make_room(bytes);
  used_ += bytes;
}

void Segments::forget_thread(int ordinal, int64_t reserved) {
  segments_.back().last_for.emplace_back(ordinal, reserved);
}

// Dropping one of fourteen leaves over nine tenths. Large checkpoints get larger segments.
bool Segments::is_due() const {
  const auto budget = static_cast<int64_t>(budget_);
  return !segments_.empty() && segments_.back().size + of_ended_threads_ >=
                                   std::clamp(4 * checkpoint_size_, budget / 14, budget / 3);
}

int Segments::begin_segment() {
  const uint32_t number = segments_.empty() ? 0 : segments_.back().number + 1;
  segments_.push_back({number, sizeof(format::StreamHeader)});
  used_ += segments_.back().size;
  of_ended_threads_ = 0;
  return file_.emplace(files_, files_.add_segment(number)).try_create(format::segment_magic);
}

int Segments::append(std::initializer_list<Bytes> parts) {
  int64_t size = 0;
  for (const Bytes part : parts) size += std::ssize(part);
  segments_.back().size += size;
  used_ += size;
  return file_->try_append(parts);
}

int Segments::add_checkpoint(Bytes chunk) {
  const bool begins = is_due();
  checkpoint_size_ = std::ssize(chunk);
  make_room(checkpoint_size_ + 128);
  if (const int error = begins ? begin_segment() : 0; error != 0) return error;
  return append({bytes_in(sealed({}, chunk.size())), chunk});
}

int Segments::add(format::Frame frame, Bytes chunk) {
  if (const int error = segments_.empty() ? begin_segment() : 0; error != 0) return error;
  make_room(std::ssize(chunk) + static_cast<int64_t>(sizeof frame));
  return append({bytes_in(sealed(frame, chunk.size())), chunk});
}

int Segments::write(Slots& slots, format::Frame frame, uint64_t chunks, Bytes chunk) {
  const format::Slot head{chunks, chunks ^ load<format::ChunkHeader>(chunk).checksum};
  ledger::Vector<std::byte> content(bytes_in(head).begin(), bytes_in(head).end());
  content.insert(content.end(), chunk.begin(), chunk.end());
  if (content.size() <= slots.size)
    return file_->try_overwrite(
        slots.offset +
            static_cast<int64_t>(slots.turn++ % 2 * (sizeof frame + slots.size) + sizeof frame),
        content);
  content.resize(2 * content.size());
  slots = {segments_.back().size, static_cast<uint32_t>(content.size())};
  frame.is_slot = 1;
  const int error = add(frame, content);
  return error != 0 ? error : add(frame, content);
}

}  // namespace weft::record
