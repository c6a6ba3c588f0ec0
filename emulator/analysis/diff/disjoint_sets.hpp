// Groups the numbers from 0 on. A group goes by its least member.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

namespace weft {

class DisjointSets {
 public:
  explicit DisjointSets(size_t count) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  size_t root_of(size_t item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }
  void unite(size_t a, size_t b) {
    const size_t one = root_of(a), other = root_of(b);
    parents_[std::max(one, other)] = std::min(one, other);
  }

 private:
  std::vector<size_t> parents_;
};

}  // namespace weft
