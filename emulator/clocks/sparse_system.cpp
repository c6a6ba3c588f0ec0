#include "emulator/clocks/sparse_system.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace weft::mpi {

// The unknown with the fewest neighbours goes first, which keeps the factor sparse. Its neighbours
// then become each other's.
SparseSystem::SparseSystem(std::vector<std::vector<size_t>> neighbours)
    : places_(neighbours.size()) {
  std::set<std::pair<size_t, size_t>> by_degree;
  for (size_t unknown = 0; std::vector<size_t> & own : neighbours) {
    std::ranges::sort(own);
    own.erase(std::unique(own.begin(), own.end()), own.end());
    std::erase(own, unknown);
    by_degree.emplace(own.size(), unknown++);
  }
  while (!by_degree.empty()) {
    const size_t next = by_degree.extract(by_degree.begin()).value().second;
    places_[next] = columns_.size();
    columns_.push_back({next});
    for (const size_t other : neighbours[next]) {
      std::vector<size_t> joined;
      std::ranges::set_union(neighbours[other], neighbours[next], std::back_inserter(joined));
      std::erase_if(joined, [&](size_t unknown) { return unknown == next || unknown == other; });
      by_degree.erase({neighbours[other].size(), other});
      by_degree.emplace(joined.size(), other);
      neighbours[other] = std::move(joined);
    }
  }
  for (Column& column : columns_) {
    for (const size_t other : neighbours[column.unknown]) column.below.push_back({places_[other]});
    std::ranges::sort(column.below, {}, &Entry::row);
  }
}

void SparseSystem::add(size_t row, size_t column, double value) {
  const auto [first, second] = std::minmax(places_[row], places_[column]);
  Column& own = columns_[first];
  if (first == second) {
    own.diagonal += value;
  } else {
    std::ranges::lower_bound(own.below, second, {}, &Entry::row)->value += value;
  }
}

void SparseSystem::factorise() {
  // This keeps it regular, also for an unknown that has no entry.
  for (Column& column : columns_) column.diagonal = column.diagonal * (1 + 1e-13) + 1e-40;
  for (Column& column : columns_) {
    for (auto entry = column.below.begin(); entry != column.below.end(); ++entry) {
      const double factor = entry->value / column.diagonal;
      Column& later = columns_[entry->row];
      later.diagonal -= factor * entry->value;
      auto target = later.below.begin();
      for (auto other = entry + 1; other != column.below.end(); ++other) {
        while (target->row != other->row) ++target;
        target->value -= factor * other->value;
      }
      entry->value = factor;
    }
  }
}

std::vector<double> SparseSystem::solve(const std::vector<double>& right_side) {
  factorise();
  std::vector<double> x(columns_.size()), solution(columns_.size());
  for (size_t place = 0; place < x.size(); ++place) {
    x[place] += right_side[columns_[place].unknown];
    for (const auto& [row, value] : columns_[place].below) x[row] -= value * x[place];
  }
  for (size_t place = x.size(); place-- > 0;) {
    Column& column = columns_[place];
    x[place] /= std::exchange(column.diagonal, 0);
    for (auto& [row, value] : column.below) x[place] -= std::exchange(value, 0) * x[row];
    solution[column.unknown] = x[place];
  }
  return solution;
}

}  // namespace weft::mpi
