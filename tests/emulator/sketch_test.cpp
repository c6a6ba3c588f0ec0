// A sketch loses no time as it is coarsened, and keeps the same extras in any order.
#include "emulator/analysis/sketch/sketch.hpp"

#include <gmock/gmock.h>

#include <random>

namespace weft::test {
namespace {

TEST(SketchRow, KeepsLongItemsExactAndSumsTheRest) {
  std::mt19937 random(1);
  const Selection all;
  Extras extras(100);
  SketchRow row;
  std::vector<std::tuple<int64_t, int64_t, int64_t, int64_t>> long_ones, kept;
  int64_t time = 0, blocked = 0, in_mpi = 0;
  for (int64_t i = 0; i < 20'000; ++i) {
    const auto length = static_cast<int64_t>(1 + random() % (i % 100 == 0 ? 30'000 : 200));
    SketchItem item{time, time + length, 0, static_cast<ActivityId>(i % 7)};
    if (i % 2 == 0) {
      item.kind = Activity::Kind::call;
      blocked += item.blocked = length / 3;
      in_mpi += length;
      item.envelope.bytes = i;
    }
    time += length;
    if (length >= 5000)
      long_ones.emplace_back(item.begin, item.end, item.blocked, item.envelope.bytes);
    const Coarsening how{i / 10, all, extras};
    row.add({}, item, how);
    if (i % 3000 == 0) row = row.coarsened({}, how);
  }
  int64_t end = 0;
  row.coarsened({}, {5000, all, extras}).visit([&](const SketchItem& item) {
    EXPECT_EQ(item.begin, std::exchange(end, item.end));
    blocked -= item.blocked;
    if (item.is_block) {
      EXPECT_LT(item.end - item.begin, 2 * 5000);
      in_mpi -= item.blocked + item.overhead;
      return;
    }
    kept.emplace_back(item.begin, item.end, item.blocked, item.envelope.bytes);
    in_mpi -= item.kind == Activity::Kind::call ? item.end - item.begin : 0;
  });
  EXPECT_EQ(std::tuple(end, blocked, in_mpi), std::tuple(time, 0, 0));
  EXPECT_EQ(kept, long_ones);
  size_t short_ones = 0;
  for (const Extras::OfCode& code : extras.codes[0]) short_ones += code.count;
  EXPECT_EQ(short_ones + long_ones.size(), 20'000);
}

TEST(Extras, AreTheLongestOfEachCodeHoweverTheyAreDivided) {
  std::mt19937 random(1);
  std::array<Extras, 3> parts = {Extras(64), Extras(64), Extras(64)};
  std::array<std::vector<std::pair<int64_t, int64_t>>, 5> expected;
  for (int64_t begin = 0; begin < 5000; ++begin) {
    const uint32_t id = begin % 1000 == 0 ? 4 : random() % 4;
    const auto length = static_cast<int64_t>(random() % 300);
    parts[id == 0 ? 0 : random() % 3].add(Extras::Kind::region, id, {begin, length});
    expected[id].emplace_back(-length, begin);
  }
  parts[0].merge(parts[1]);
  parts[0].merge(parts[2]);
  for (size_t id = 0; id < expected.size(); ++id) {
    std::ranges::sort(expected[id]);
    expected[id].resize(std::min<size_t>(expected[id].size(), 8));
    std::vector<std::pair<int64_t, int64_t>> found;
    for (const Extras::Instance& own : parts[0].codes[1][id].kept)
      found.emplace_back(-own.length, own.begin);
    EXPECT_THAT(found, testing::UnorderedElementsAreArray(expected[id]));
  }
}

}  // namespace
}  // namespace weft::test
