#include "emulator/read/weft/segments.hpp"

#include <absl/strings/numbers.h>
#include <sys/resource.h>

#include <atomic>

#include "tracer/format/checksum.hpp"

namespace weft {
namespace {

// Leaves half of the descriptors for all else.
bool may_hold_files() {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 && InputFile::open_count() < limit.rlim_cur / 2;
}

}  // namespace

std::optional<uint32_t> segment_number(const fs::path& path) {
  uint32_t number = 0;
  const std::string digits = path.stem().extension().string();
  if (path.extension() != format::segment_suffix || digits.empty() ||
      !absl::SimpleAtoi(digits.substr(1), &number))
    return std::nullopt;
  return number;
}

SegmentIndex::SegmentIndex(fs::path first_stream, uint64_t first_stream_id,
                           std::vector<uint32_t> numbers)
    : first_stream_(std::move(first_stream)), first_stream_id_(first_stream_id) {
  // No more files than these can follow each other.
  std::ranges::sort(numbers);
  if (!numbers.empty()) {
    last_listed_ = numbers.back();
    next_number_ = std::max<int64_t>(numbers[0], int64_t{last_listed_} - std::ssize(numbers));
  }
  walk();
}

fs::path SegmentIndex::path_of(uint32_t number) const {
  return fs::path(first_stream_)
      .replace_extension(fmt::format("{}{}", number, format::segment_suffix));
}

// What has been found so far lacks what follows it.
void SegmentIndex::start_anew() {
  frames_.clear();
  *checkpoints = {};
  first_checkpoint = nullptr;
}

bool SegmentIndex::open_next() {
  for (bool has_gap = false;; has_gap = true, ++next_number_) {
    const fs::path path = path_of(next_number_);
    std::shared_ptr<const InputFile> file;
    try {
      file = std::make_shared<InputFile>(path);
    } catch (const Refusal&) {
      if (std::error_code error; fs::exists(path, error) && next_number_ <= last_listed_) throw;
    }
    format::StreamHeader header;
    if (file != nullptr && file->read(0, header) && header.magic == format::segment_magic &&
        header.stream_id == first_stream_id_) {
      if (has_gap && !checkpoints->files.empty()) {
        damage_.push_back(
            fmt::format("the segment before {} is missing or damaged; the events "
                        "before it are lost",
                        path.string()));
        start_anew();
      }
      if (checkpoints->files.empty()) checkpoints->has_dropped = next_number_ > 0;
      checkpoints->files.push_back({path.string(), file});
      offset_ = sizeof header;
      ++next_number_;
      return true;
    }
    if (next_number_ >= last_listed_) return false;
  }
}

// False at the end of what is whole.
bool SegmentIndex::take_frame(const InputFile& file) {
  Found found{.file = static_cast<uint32_t>(checkpoints->files.size() - 1),
              .offset = offset_ + sizeof(format::Frame)};
  std::array<std::byte, 1> last_byte{};
  const format::Frame& frame = found.frame;
  if (!file.read(offset_, found.frame) || !format::is_sound(frame) ||
      frame.size < sizeof found.header || frame.size > 2 * format::max_chunk_bytes ||
      file.read(found.offset + frame.size - 1, last_byte).empty())
    return false;
  file.read(found.offset, found.header);
  if (frame.is_slot == 0 && !format::is_sound(found.header)) return false;
  offset_ = found.offset + frame.size;
  if (frame.stream_id != 0) {
    frames_[frame.stream_id].push_back(found);
    return true;
  }
  const Checkpoints::Place place{found.header, found.file, found.offset};
  if (checkpoints->has_dropped && first_checkpoint == nullptr) {
    first_checkpoint = checkpoints->read(place);
    if (first_checkpoint == nullptr) return false;
  }
  checkpoints->listed.push_back(place);
  return true;
}

// The writer is done with a segment once the next exists.
void SegmentIndex::walk() {
  while (!checkpoints->files.empty() || open_next()) {
    const SideFile current = checkpoints->files.back();
    std::error_code error;
    const bool has_next = next_number_ <= last_listed_ || fs::exists(path_of(next_number_), error);
    while (take_frame(*current.held)) {
    }
    if (!has_next) return;
    if (std::array<std::byte, 1> more{}; !current.held->read(offset_, more).empty()) {
      damage_.push_back(
          fmt::format("{} is damaged at offset {}; the events up to the next segment are lost",
                      current.path, offset_));
      start_anew();
    }
    if (!open_next()) return;
  }
}

bool SegmentIndex::is_overtaken() const {
  std::error_code error;
  return checkpoints->files.empty() || !fs::exists(checkpoints->files.back().path, error) ||
         (checkpoints->has_dropped && first_checkpoint == nullptr);
}

std::optional<Piece> SegmentIndex::read_slot(const Found& slot) const {
  std::vector<std::byte> room(slot.frame.size);
  const Bytes bytes = checkpoints->files[slot.file].open()->read(slot.offset, room);
  const auto head = load<format::Slot>(bytes);
  const Bytes chunk = bytes.subspan(std::min(sizeof head, bytes.size()));
  const auto header = load<format::ChunkHeader>(chunk);
  if (!format::is_sound(header) || head.check != (head.chunks ^ header.checksum) ||
      sizeof header + header.body_size > chunk.size() ||
      format::checksum(chunk.subspan(sizeof header, header.body_size)) != header.body_checksum)
    return std::nullopt;
  return Piece{slot.file,
               slot.offset,
               slot.frame.number,
               head.chunks,
               header,
               std::string(text_of(chunk.first(sizeof header + header.body_size)))};
}

// Of the slots that begin with the same chunk, the one that stands for most counts.
std::vector<Piece> SegmentIndex::pieces_of(uint64_t stream_id) const {
  std::vector<Piece> pieces;
  const auto frames = frames_.find(stream_id);
  if (frames == frames_.end()) return pieces;
  for (const Found& found : frames->second) {
    std::optional<Piece> piece =
        Piece{found.file, found.offset, found.frame.number, 1, found.header};
    if (found.frame.is_slot != 0) piece = read_slot(found);
    if (!piece) continue;
    if (pieces.empty() || pieces.back().number != piece->number) {
      pieces.push_back(std::move(*piece));
    } else if (piece->chunks > pieces.back().chunks) {
      pieces.back() = std::move(*piece);
    }
  }
  return pieces;
}

void SegmentIndex::finish(Anomalies& anomalies, bool is_closed) {
  for (const std::string& text : damage_) anomalies.add(Anomaly::damaged_file, text);
  std::vector<SideFile>& files = checkpoints->files;
  if (files.empty()) return;
  std::error_code error;
  const auto written = fs::last_write_time(files.back().path, error);
  const bool is_busy =
      error || fs::file_time_type::clock::now() - written < std::chrono::minutes(1);
  if (!is_closed && is_busy && may_hold_files()) return;
  for (SideFile& file : files) file.held = nullptr;
}

}  // namespace weft
