#include "tracer/format/clock_column.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace weft::format {
namespace {

// The steps between clocks go in groups. A group's low halves are one block, and its high halves
// another if any is above zero. Steps alternate between time inside and outside calls, so a block
// has a lane for the even ones and a lane for the odd ones.
constexpr size_t group_size = 128;

// Sixteen-byte vectors exist on every CPU that weft runs on, and need no warming up.
using Halves [[gnu::vector_size(16)]] = int16_t;
using Steps [[gnu::vector_size(16)]] = uint32_t;
using Words [[gnu::vector_size(16)]] = uint64_t;

using Block = std::array<Halves, group_size / 8>;
// Eight bit planes, or one byte of each value, with a word for each lane.
using Square = std::array<Words, 8>;

struct BlockHeader {
  std::array<int16_t, 2> least;
  std::array<uint16_t, 2> planes;  // The bits in which some value, less `least`, has a one.
};

// Exchanges bit b of byte j of word k with bit k of byte j of word b. It is its own inverse.
[[gnu::always_inline]] inline void transpose(Square& words) {
  const auto exchange = [&](size_t distance, uint64_t mask) __attribute__((always_inline)) {
    for (size_t k = 0; k < words.size(); ++k) {
      if ((k & distance) != 0) continue;
      const Words differing = (words[k] >> distance ^ words[k + distance]) & mask;
      words[k] ^= differing << distance;
      words[k + distance] ^= differing;
    }
  };
  exchange(4, 0x0f0f0f0f0f0f0f0f);
  exchange(2, 0x3333333333333333);
  exchange(1, 0x5555555555555555);
}

Halves evens_then_odds(Halves v) {
#if defined(__x86_64__)
  const __m128i pairs = _mm_shufflehi_epi16(_mm_shufflelo_epi16(__m128i(v), 0xd8), 0xd8);
  return Halves(_mm_shuffle_epi32(pairs, 0xd8));
#else
  return Halves{v[0], v[2], v[4], v[6], v[1], v[3], v[5], v[7]};
#endif
}

// For values below 2^15.
Halves narrow(Steps a, Steps b) {
#if defined(__x86_64__)
  return Halves(_mm_packs_epi32(__m128i(a), __m128i(b)));
#else
  const Halves x = Halves(a), y = Halves(b);
  return Halves{x[0], x[2], x[4], x[6], y[0], y[2], y[4], y[6]};
#endif
}

// Leaves each lane's result in all of that lane's places.
[[gnu::always_inline]] inline Halves across(Halves v, auto combine) {
  Steps pairs = Steps(v);
  pairs = Steps(combine(v, Halves(Steps{pairs[2], pairs[3], pairs[0], pairs[1]})));
  return combine(Halves(pairs), Halves(Steps{pairs[1], pairs[0], pairs[3], pairs[2]}));
}

using Unsigned [[gnu::vector_size(16)]] = uint16_t;

// Writes a word past the end of what it returns.
[[gnu::always_inline]] inline std::byte* pack_block(Block& block, std::byte* out) {
  const auto lesser = [](Halves a, Halves b) { return a < b ? a : b; };
  Halves least = block[0], bits{};
  for (const Halves values : block) least = lesser(least, values);
  least = across(least, lesser);
  for (Halves& values : block) bits |= values = Halves(Unsigned(values) - Unsigned(least));
  bits = across(bits, std::bit_or{});
  const BlockHeader header{{least[0], least[1]},
                           {static_cast<uint16_t>(bits[0]), static_cast<uint16_t>(bits[1])}};
  std::memcpy(out, &header, sizeof header);
  out += sizeof header;

  for (int shift = 0; (header.planes[0] | header.planes[1]) >> shift != 0; shift += 8) {
    Square square;
    for (size_t k = 0; k < square.size(); ++k) {
      const Unsigned first = Unsigned(block[2 * k]) >> shift & 0xff;
      square[k] = Words(evens_then_odds(Halves(first | Unsigned(block[2 * k + 1]) >> shift << 8)));
    }
    transpose(square);
    for (size_t lane = 0; lane < 2; ++lane) {
      const unsigned planes = header.planes[lane] >> shift;
      for (size_t bit = 0; bit < square.size(); ++bit) {
        const uint64_t plane = square[bit][lane];
        std::memcpy(out, &plane, sizeof plane);
        out += (planes >> bit & 1) * sizeof plane;
      }
    }
  }
  return out;
}

[[gnu::noinline]] std::byte* pack_long_group(const uint32_t* clocks, std::byte* out) {
  std::array<std::array<uint16_t, group_size>, 2> halves;
  for (size_t i = 0; i < group_size; ++i) {
    halves[0][i] = static_cast<uint16_t>(clocks[i] - clocks[i + 1]);
    halves[1][i] = static_cast<uint16_t>((clocks[i] - clocks[i + 1]) >> 16);
  }
  *out++ = std::byte{2};
  for (const auto& half : halves) {
    auto block = std::bit_cast<Block>(half);
    out = pack_block(block, out);
  }
  return out;
}

// Reads group_size + 1 clocks.
std::byte* pack_group(const uint32_t* clocks, std::byte* out) {
  Steps bits{};
  const auto steps_at = [&](size_t i) {
    Steps later, earlier;
    std::memcpy(&later, clocks + i, sizeof later);
    std::memcpy(&earlier, clocks + i + 1, sizeof earlier);
    bits |= later - earlier;
    return later - earlier;
  };
  Block block;
  for (size_t i = 0; i < block.size(); ++i) {
    if (i % 2 == 0) __builtin_prefetch(clocks + 4 * group_size + 8 * i);
    block[i] = narrow(steps_at(8 * i), steps_at(8 * i + 4));
  }
  if ((bits[0] | bits[1] | bits[2] | bits[3]) > INT16_MAX) return pack_long_group(clocks, out);
  *out++ = std::byte{1};
  return pack_block(block, out);
}

size_t size_of(const BlockHeader& header) {
  const size_t planes = std::popcount(header.planes[0]) + std::popcount(header.planes[1]);
  return sizeof header + planes * sizeof(uint64_t);
}

// What follows that many groups; empty if there are not so many.
Bytes after_groups(Bytes column, size_t groups) {
  for (; groups > 0 && !column.empty(); --groups) {
    const int blocks = load<uint8_t>(column);
    column = column.subspan(1);
    for (int block = 0; block < blocks; ++block)
      column = column.subspan(std::min(size_of(load<BlockHeader>(column)), column.size()));
  }
  return column;
}

// Adds the block's values, shifted left, to the steps.
bool unpack_block(Bytes& in, int position, std::array<uint32_t, group_size>& steps) {
  const auto header = load<BlockHeader>(in);
  if (in.size() < size_of(header)) return false;
  in = in.subspan(sizeof header);

  std::array<Unsigned, group_size / 8> block;
  block.fill(Unsigned(Steps{} + std::bit_cast<uint32_t>(header.least)));
  for (int shift = 0; (header.planes[0] | header.planes[1]) >> shift != 0; shift += 8) {
    Square square{};
    for (size_t lane = 0; lane < 2; ++lane) {
      for (unsigned rest = header.planes[lane] >> shift & 0xff; rest != 0; rest &= rest - 1) {
        square[std::countr_zero(rest)][lane] = load<uint64_t>(in);
        in = in.subspan(sizeof(uint64_t));
      }
    }
    transpose(square);
    for (size_t k = 0; k < square.size(); ++k) {
      const auto lanes = Unsigned(square[k]);
      const Unsigned pairs{lanes[0], lanes[4], lanes[1], lanes[5],
                           lanes[2], lanes[6], lanes[3], lanes[7]};
      block[2 * k] += (pairs & 0xff) << shift;
      block[2 * k + 1] += pairs >> 8 << shift;
    }
  }
  const auto values = std::bit_cast<std::array<uint16_t, group_size>>(block);
  for (size_t i = 0; i < group_size; ++i) steps[i] |= uint32_t{values[i]} << position;
  return true;
}

}  // namespace

size_t packed_clocks_bound(size_t clock_count) {
  constexpr size_t largest_group = 1 + 2 * sizeof(BlockHeader) + group_size * sizeof(uint32_t);
  return (clock_count / group_size + 1) * largest_group + sizeof(uint64_t);
}

void pack_clocks(std::span<const uint32_t> clocks, Column& column) {
  column.reset(packed_clocks_bound(clocks.size()));
  std::byte* const begin = column.room().data();
  std::byte* out = begin;
  for (; clocks.size() > group_size; clocks = clocks.subspan(group_size)) {
    out = pack_group(clocks.data(), out);
  }
  if (clocks.size() > 1) {
    std::array<uint32_t, group_size + 1> padded;
    std::fill(std::ranges::copy(clocks, padded.begin()).out, padded.end(), clocks.back());
    out = pack_group(padded.data(), out);
  }
  column.grow(out - begin);
}

bool unpack_clocks(Bytes column, std::span<uint32_t> clocks) {
  while (clocks.size() > 1) {
    const int blocks = load<uint8_t>(column);
    if (blocks != 1 && blocks != 2) return false;
    column = column.subspan(1);
    std::array<uint32_t, group_size> steps{};
    for (int block = 0; block < blocks; ++block) {
      if (!unpack_block(column, 16 * block, steps)) return false;
    }
    const size_t count = std::min(group_size, clocks.size() - 1);
    uint32_t clock = clocks[0];
    for (size_t i = 0; i < count; ++i) clocks[i + 1] = clock -= steps[i];
    clocks = clocks.subspan(count);
  }
  return column.empty();
}

bool unpack_some_clocks(Bytes column, std::span<uint32_t> clocks, size_t first, size_t known,
                        uint32_t value) {
  const size_t begin = first / group_size * group_size;
  const size_t groups = (known - begin + group_size - 1) / group_size;
  const Bytes rest = after_groups(column, begin / group_size);
  const auto some = clocks.subspan(begin, std::min(groups * group_size + 1, clocks.size() - begin));
  if (!unpack_clocks(rest.first(rest.size() - after_groups(rest, groups).size()), some))
    return false;
  const uint32_t offset = value - clocks[known];
  for (uint32_t& clock : some) clock += offset;
  return true;
}

}  // namespace weft::format
