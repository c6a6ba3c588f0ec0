// Packs clocks as the bits in which their differences vary.
//
// In a tight loop of calls this takes a fifth of the time that zstd's entropy coder needs, and the
// flush is most of what the tracer adds to the two counter reads.
#pragma once

#include "tracer/format/column.hpp"

namespace weft::format {

// Both take the low halves of the clocks, newest first, as a buffer holds them.
void pack_clocks(std::span<const uint32_t> clocks, Column& column);
// `clocks` comes with its size and its first element. False if the column does not fit that size.
bool unpack_clocks(Bytes column, std::span<uint32_t> clocks);

// Unpacks at least those from index `first` to `known`, whose value is given.
bool unpack_some_clocks(Bytes column, std::span<uint32_t> clocks, size_t first, size_t known,
                        uint32_t value);

size_t packed_clocks_bound(size_t clock_count);

}  // namespace weft::format
