// A linear program: choose the unknowns so that the smallest slack is as large as it can be.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace weft::mpi {

struct Slack {
  struct Term {
    size_t unknown = 0;
    double factor = 0;
  };
  double constant = 0;
  std::array<Term, 4> terms{};
  double weight = 1;
  bool is_bound = false;  // It must stay above 0, and does not count towards the margin.

  double at(const std::vector<double>& unknowns) const {
    double sum = constant;
    for (const Term& term : terms) sum += term.factor * unknowns[term.unknown];
    return sum;
  }
};

// All zeros must satisfy the bounds, and the optimum must be finite. Slacks that do not limit the
// margin end up centred.
std::vector<double> maximise_margin(size_t unknowns, const std::vector<Slack>& slacks);

}  // namespace weft::mpi
