#include "emulator/clocks/margin_program.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "emulator/clocks/sparse_system.hpp"

namespace weft::mpi {
namespace {

// The barrier method: minimise -margin / softness - sum of weight * log(slack - margin) for an ever
// smaller softness. The margin is the last unknown.
class Barrier {
 public:
  Barrier(size_t unknowns, const std::vector<Slack>& slacks)
      : slacks_(slacks), x_(unknowns + 1), terms_(all_terms()), hessian_(neighbours()) {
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
  std::vector<std::vector<Slack::Term>> all_terms() const {
    std::vector<std::vector<Slack::Term>> all;
    for (const Slack& slack : slacks_) {
      std::ranges::copy_if(slack.terms, std::back_inserter(all.emplace_back()),
                           [](const Slack::Term& term) { return term.factor != 0; });
      if (!slack.is_bound) all.back().push_back({x_.size() - 1, -1});
    }
    return all;
  }

  std::vector<std::vector<size_t>> neighbours() const {
    std::vector<std::vector<size_t>> all(x_.size());
    for (const std::vector<Slack::Term>& terms : terms_) {
      for (const Slack::Term& row : terms) {
        for (const Slack::Term& column : terms) all[row.unknown].push_back(column.unknown);
      }
    }
    return all;
  }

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
    std::vector<double> descent(x_.size());
    descent.back() = 1 / softness_;
    for (size_t i = 0; i < slacks_.size(); ++i) {
      const Slack& slack = slacks_[i];
      const std::vector<Slack::Term>& terms = terms_[i];
      const double inverse = 1 / room(slack, x_);
      for (const Slack::Term& row : terms) {
        descent[row.unknown] += slack.weight * row.factor * inverse;
        for (const Slack::Term& column : terms) {
          if (column.unknown > row.unknown) continue;
          hessian_.add(row.unknown, column.unknown,
                       slack.weight * row.factor * column.factor * inverse * inverse);
        }
      }
    }
    const std::vector<double> direction = hessian_.solve(descent);
    const double gain = std::inner_product(descent.begin(), descent.end(), direction.begin(), 0.0);
    if (!(gain > 1e-6)) return false;

    std::vector<double> next(x_.size());
    for (int halvings = 0; halvings < 40; ++halvings) {
      const double length = std::ldexp(1, -halvings);
      for (size_t i = 0; i < x_.size(); ++i) next[i] = x_[i] + length * direction[i];
      if (change_to(next) > -0.1 * length * gain) continue;
      x_ = next;
      return true;
    }
    return false;
  }

  const std::vector<Slack>& slacks_;
  std::vector<double> x_;
  // By slack: those that are not zero, with the margin's.
  std::vector<std::vector<Slack::Term>> terms_;
  SparseSystem hessian_;
  double softness_ = 1;
};

}  // namespace

std::vector<double> maximise_margin(size_t unknowns, const std::vector<Slack>& slacks) {
  return Barrier(unknowns, slacks).solve();
}

}  // namespace weft::mpi
