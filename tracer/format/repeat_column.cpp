#include "tracer/format/repeat_column.hpp"

#include <algorithm>

namespace weft::format {
namespace {

constexpr size_t piece = 256, long_piece = 4096, longest_period = 4096;

size_t repeated_length(Bytes records, size_t position, size_t distance) {
  size_t end = position;
  for (const size_t step : {long_piece, piece}) {
    while (end + step <= records.size() &&
           std::memcmp(&records[end], &records[end - distance], step) == 0) {
      end += step;
    }
  }
  return end - position;
}

// 0 if the piece at `position` is new.
size_t find_distance(Bytes records, size_t position) {
  if (position + piece > records.size()) return 0;
  const size_t reach = std::min(position, longest_period);
  const void* found =
      memmem(&records[position - reach], reach + piece - 1, &records[position], piece);
  return found == nullptr ? 0 : &records[position] - static_cast<const std::byte*>(found);
}

}  // namespace

Bytes remove_repeats(Bytes records, std::vector<Repeat>& repeats, Column& scratch) {
  repeats.clear();
  scratch.reset(max_left_over);
  for (size_t position = 0; position < records.size();) {
    const size_t distance = find_distance(records, position);
    const size_t length = distance == 0 ? 0 : repeated_length(records, position, distance);
    if (length >= shortest_repeat) {
      repeats.push_back({static_cast<uint32_t>(position), static_cast<uint32_t>(length),
                         static_cast<uint32_t>(distance)});
      position += length;
      continue;
    }
    const Bytes kept = records.subspan(position, std::min(2 * piece, records.size() - position));
    if (kept.size() > scratch.room().size()) {
      repeats.clear();
      return records;
    }
    scratch.append(kept);
    position += kept.size();
  }
  return scratch.bytes();
}

bool restore_repeats(Bytes repeats, Bytes rest, std::span<std::byte> records) {
  size_t filled = 0;
  const auto copy_rest_until = [&](size_t position) {
    if (position < filled || position > records.size() || position - filled > rest.size()) {
      return false;
    }
    std::copy_n(rest.begin(), position - filled, records.subspan(filled).begin());
    rest = rest.subspan(position - filled);
    filled = position;
    return true;
  };
  for (; repeats.size() >= sizeof(Repeat); repeats = repeats.subspan(sizeof(Repeat))) {
    const auto repeat = load<Repeat>(repeats);
    if (!copy_rest_until(repeat.position) || repeat.distance == 0 || repeat.distance > filled ||
        repeat.length > records.size() - filled) {
      return false;
    }
    const size_t source = filled - repeat.distance, end = filled + repeat.length;
    while (filled < end) {  // Each round doubles what there is to copy from.
      const size_t size = std::min(filled - source, end - filled);
      std::memcpy(&records[filled], &records[source], size);
      filled += size;
    }
  }
  return copy_rest_until(records.size()) && rest.empty();
}

}  // namespace weft::format
