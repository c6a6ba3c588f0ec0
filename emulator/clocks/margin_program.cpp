#include "emulator/clocks/margin_program.hpp"

#include <Eigen/SparseCholesky>
#include <algorithm>
#include <cmath>

namespace weft::mpi {
namespace {

// The barrier method: minimise -margin / softness - sum of weight * log(slack - margin) for an ever
// smaller softness. The margin is the last unknown.
class Barrier {
 public:
  Barrier(size_t unknowns, const std::vector<Slack>& slacks) : slacks_(slacks), x_(unknowns + 1) {
    double least = 0;
    for (const Slack& slack : slacks)
      least = slack.is_bound ? least : std::min(least, slack.constant);
    x_.back() = 2 * least - 1e3;
  }

  std::vector<double> solve() && {
    constexpr double finest_softness = 0.05;  // In the slacks' unit, nanoseconds.
    for (softness_ = -x_.back(); softness_ > finest_softness; softness_ /= 5) {
      for (int step = 0; step < 60 && newton_step(); ++step) {
      }
    }
    x_.pop_back();
    return std::move(x_);
  }

 private:
  static double room(const Slack& slack, const std::vector<double>& x) {
    return slack.at(x) - (slack.is_bound ? 0 : x.back());
  }

  // The change in the objective from here to `x`; infinite outside the constraints.
  double change_to(const std::vector<double>& x) const {
    double change = (x_.back() - x.back()) / softness_;
    for (const Slack& slack : slacks_) {
      if (room(slack, x) <= 0) return INFINITY;
      change -= slack.weight * std::log(room(slack, x) / room(slack, x_));
    }
    return change;
  }

  // False once there is nothing to gain.
  bool newton_step() {
    const auto size = static_cast<int>(x_.size());
    Eigen::VectorXd descent = Eigen::VectorXd::Zero(size);
    std::vector<Eigen::Triplet<double>> entries;
    descent[size - 1] = 1 / softness_;
    for (const Slack& slack : slacks_) {
      std::array<Slack::Term, 5> terms;
      std::ranges::copy(slack.terms, terms.begin());
      terms.back() = {x_.size() - 1, slack.is_bound ? 0.0 : -1.0};
      const double inverse = 1 / room(slack, x_);
      for (const Slack::Term& row : terms) {
        descent[static_cast<int>(row.unknown)] += slack.weight * row.factor * inverse;
        for (const Slack::Term& column : terms) {
          if (row.factor * column.factor == 0) continue;
          entries.emplace_back(row.unknown, column.unknown,
                               slack.weight * row.factor * column.factor * inverse * inverse);
        }
      }
    }
    Eigen::SparseMatrix<double> hessian(size, size);
    hessian.setFromTriplets(entries.begin(), entries.end());
    Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> solver;
    solver.setShift(1e-40, 1 + 1e-13);  // Keeps it regular, also for an unknown that no slack has.
    const Eigen::VectorXd direction = solver.compute(hessian).solve(descent);
    const double gain = direction.dot(descent);
    if (!(gain > 1e-6)) return false;

    std::vector<double> next(x_.size());
    for (int halvings = 0; halvings < 40; ++halvings) {
      const double length = std::ldexp(1, -halvings);
      for (int i = 0; i < size; ++i) next[i] = x_[i] + length * direction[i];
      if (change_to(next) > -0.1 * length * gain) continue;
      x_ = next;
      return true;
    }
    return false;
  }

  const std::vector<Slack>& slacks_;
  std::vector<double> x_;
  double softness_ = 1;
};

}  // namespace

std::vector<double> maximise_margin(size_t unknowns, const std::vector<Slack>& slacks) {
  return Barrier(unknowns, slacks).solve();
}

}  // namespace weft::mpi
