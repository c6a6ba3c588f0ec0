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

// Of what lies before `from`, each piece needs only the end that later repeats can reach.
bool restore_repeats(Bytes repeats, Bytes rest, std::span<std::byte> records, size_t from,
                     size_t to) {
  size_t reach = 0, filled = 0;
  for (size_t at = 0; at + sizeof(Repeat) <= repeats.size(); at += sizeof(Repeat))
    reach = std::max<size_t>(reach, load<Repeat>(repeats.subspan(at)).distance);
  const auto first_needed = [&](size_t end) {
    return std::max(filled + reach, std::min(end, from)) - reach;
  };
  const auto copy_rest_until = [&](size_t end) {
    if (end < filled || end > records.size() || end - filled > rest.size()) return false;
    if (const size_t first = first_needed(end), last = std::min(end, to); first < last)
      std::memcpy(&records[first], &rest[first - filled], last - first);
    rest = rest.subspan(end - filled);
    filled = end;
    return true;
  };
  for (; repeats.size() >= sizeof(Repeat); repeats = repeats.subspan(sizeof(Repeat))) {
    const auto [position, length, distance] = load<Repeat>(repeats);
    if (!copy_rest_until(position) || distance == 0 || distance > filled ||
        length > records.size() - filled) {
      return false;
    }
    const size_t end = filled + length,
                 skipped = (first_needed(end) - filled) / distance * distance;
    const size_t source = filled - distance + skipped;
    if (skipped > 0) std::memcpy(&records[source], &records[filled - distance], distance);
    // Each round doubles what there is to copy from.
    for (size_t at = source + distance, last = std::min(end, to); at < last; at += at - source)
      std::memcpy(&records[at], &records[source], std::min(at - source, last - at));
    filled = end;
  }
  return copy_rest_until(records.size()) && rest.empty();
}

}  // namespace weft::format
