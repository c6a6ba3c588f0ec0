// Linear equations with a sparse, symmetric and positive definite matrix, solved as L D L^T.
#pragma once

#include <cstddef>
#include <vector>

namespace weft::mpi {

class SparseSystem {
 public:
  // For each unknown, the others with which it may have an entry, in any order and with repeats.
  explicit SparseSystem(std::vector<std::vector<size_t>> neighbours);

  // To that entry and its mirror image.
  void add(size_t row, size_t column, double value);
  // It leaves the matrix zero, for the next one.
  std::vector<double> solve(const std::vector<double>& right_side);

 private:
  struct Entry {
    size_t row;
    double value = 0;
  };
  // In the order of elimination, with room for all that it fills in.
  struct Column {
    size_t unknown;
    double diagonal = 0;
    std::vector<Entry> below;
  };

  void factorise();

  std::vector<Column> columns_;
  std::vector<size_t> places_;  // By unknown.
};

}  // namespace weft::mpi
