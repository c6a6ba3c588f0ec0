// Takes the long repeats of a tight loop out of the records, at the speed of memcmp. zstd would
// find them too, but five times slower.
#pragma once

#include <vector>

#include "tracer/format/column.hpp"

namespace weft::format {

// The `length` bytes at `position` repeat those `distance` bytes earlier.
struct Repeat {
  uint32_t position, length, distance;
};

constexpr size_t shortest_repeat = 4096;
constexpr size_t max_left_over = 16 << 10;  // This also bounds the time lost on other content.

// Returns what is left of `records`, in `scratch`; or, with no repeats, all of them if they are
// not mostly repeats.
Bytes remove_repeats(Bytes records, std::vector<Repeat>& repeats, Column& scratch);

// Restores at least the bytes between the two offsets. False if the repeats and the rest would not
// fill `records` exactly.
bool restore_repeats(Bytes repeats, Bytes rest, std::span<std::byte> records, size_t from = 0,
                     size_t to = SIZE_MAX);

}  // namespace weft::format
