// The signatures of datatypes compare as their lists of items do.
#include "emulator/mpi/signatures.hpp"

#include <gtest/gtest.h>

#include <random>

namespace weft::test {
namespace {

TEST(Signatures, TheFirstDifferenceIsThatOfTheListsWrittenOut) {
  struct Type {
    mpi::Signature signature;
    std::string items;
  };
  std::mt19937 random(1);
  mpi::Signatures signatures;
  std::vector<Type> types = {{signatures.of_predefined("MPI_INT", 4), "I"},
                             {signatures.of_predefined("MPI_FLOAT", 4), "F"},
                             {signatures.of_predefined("MPI_FLOAT_INT", 8), "FI"}};
  while (types.size() < 60) {
    std::vector<mpi::Signature> blocks;
    std::string items;
    for (size_t left = 1 + random() % 3; left > 0; --left) {
      const Type& part = types[random() % types.size()];
      const auto count = static_cast<int64_t>(random() % 3);
      blocks.push_back(part.signature.times(count));
      for (int64_t i = 0; i < count; ++i) items += part.items;
    }
    if (!items.empty() && items.size() < 40) types.push_back({signatures.of_struct(blocks), items});
  }
  for (const auto& [left, left_items] : types) {
    ASSERT_EQ(left.length, left_items.size());
    for (const auto& [right, right_items] : types) {
      const int64_t length = 1 + static_cast<int64_t>(random() % 100);
      int64_t same = 0;
      while (same < length &&
             left_items[same % left_items.size()] == right_items[same % right_items.size()])
        ++same;
      const auto found = signatures.compare(left.unit, right.unit, length);
      EXPECT_EQ(found ? found->index : length, same) << left_items << " and " << right_items;
    }
  }
}

}  // namespace
}  // namespace weft::test
