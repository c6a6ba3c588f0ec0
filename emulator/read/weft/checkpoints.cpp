#include "emulator/read/weft/checkpoints.hpp"

#include <algorithm>

#include "tracer/format/checksum.hpp"

namespace weft {

const Checkpoint::Thread* Checkpoint::find(uint64_t stream_id) const {
  const auto found = threads.find(stream_id);
  return found != threads.end() ? &found->second : nullptr;
}

std::shared_ptr<Checkpoints> Checkpoints::of_file(const fs::path& path, uint64_t first_stream_id) {
  const InputFile file(path);
  format::StreamHeader header;
  if (!file.read(0, header) || header.magic != format::checkpoints_magic ||
      header.stream_id != first_stream_id)
    return nullptr;
  auto made = std::make_shared<Checkpoints>();
  made->files = {{path.string()}};
  made->size_ = file.size();
  return made;
}

// The first whole one that begins there or later, and before `end`.
std::optional<Checkpoints::Place> Checkpoints::next_from(const InputFile& file, uint64_t offset,
                                                         uint64_t end) const {
  constexpr uint64_t step = format::checkpoint_alignment;
  std::array<std::byte, 64 * step> block{};
  for (offset = (offset + step - 1) / step * step; offset < end; offset += block.size()) {
    const Bytes bytes = file.read(offset, block);
    for (size_t at = 0; at < bytes.size() && offset + at < end; at += step) {
      const auto header = load<format::ChunkHeader>(bytes.subspan(at));
      if (header.kind == format::ChunkKind::checkpoint && format::is_sound(header) &&
          offset + at + sizeof header + header.body_size <= size_)
        return Place{header, 0, offset + at};
    }
  }
  return std::nullopt;
}

std::optional<Checkpoints::Place> Checkpoints::last(
    const std::function<bool(const format::ChunkHeader&)>& holds) const {
  if (size_ == 0) {
    const auto end = std::ranges::partition_point(listed, holds, &Place::header);
    return end != listed.begin() ? std::optional(end[-1]) : std::nullopt;
  }
  const auto file = files[0].open();
  std::optional<Place> best;
  for (uint64_t begin = 0, end = size_; begin < end;) {
    const uint64_t middle = begin + (end - begin) / 2;
    const std::optional<Place> next = next_from(*file, middle, end);
    if (next && holds(next->header)) {
      best = next;
      begin = next->offset + sizeof next->header + next->header.body_size;
    } else {
      end = middle;
    }
  }
  return best;
}

std::vector<format::Anchor> Checkpoints::some_anchors() const {
  constexpr uint64_t count = 16;
  std::vector<format::Anchor> anchors;
  const auto file = files[0].open();
  for (uint64_t i = 0; i < count; ++i) {
    if (const auto place = next_from(*file, size_ * i / count, size_ * (i + 1) / count))
      anchors.push_back(place->header.anchor);
  }
  return anchors;
}

std::shared_ptr<const Checkpoint> Checkpoints::read(const Place& place) const {
  std::vector<std::byte> body(std::min(place.header.body_size, format::max_chunk_bytes));
  Bytes rest = files[place.file].open()->read(place.offset + sizeof place.header, body);
  if (format::checksum(rest) != place.header.body_checksum) return nullptr;
  auto made = std::make_shared<Checkpoint>(Checkpoint{place.header});
  while (!rest.empty()) {
    Checkpoint::Thread thread{load<format::Resumption>(rest)};
    const uint64_t offsets = thread.place.attribute_chunks * sizeof(uint64_t),
                   size = sizeof thread.place + offsets + thread.place.carried_bytes;
    if (size > rest.size()) return nullptr;
    for (uint64_t at = 0; at < offsets; at += sizeof(uint64_t))
      thread.attribute_offsets.push_back(load<uint64_t>(rest.subspan(sizeof thread.place + at)));
    thread.carried = text_of(rest.first(size).last(thread.place.carried_bytes));
    rest = rest.subspan(size);
    made->threads[thread.place.stream_id] = std::move(thread);
  }
  return made;
}

}  // namespace weft
