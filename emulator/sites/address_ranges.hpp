// Finds what covers an address, among ranges that do not overlap.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace weft {

template <class Item>
class AddressRanges {
 public:
  struct Range {
    uint64_t begin, end;
    Item item;
  };

  // Of those that begin at one address, the last one counts.
  void add(uint64_t begin, uint64_t end, const Item& item) {
    if (begin != 0 && begin < end) ranges_.push_back({begin, end, item});  // 0 marks removed code.
  }
  void sort() { std::ranges::stable_sort(ranges_, {}, &Range::begin); }

  const Range* find(uint64_t address) const {
    const auto after = std::ranges::upper_bound(ranges_, address, {}, &Range::begin);
    return after != ranges_.begin() && address < after[-1].end ? &after[-1] : nullptr;
  }
  const std::vector<Range>& all() const { return ranges_; }

 private:
  std::vector<Range> ranges_;
};

}  // namespace weft
