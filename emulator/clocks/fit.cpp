#include "emulator/clocks/fit.hpp"

#include <algorithm>
#include <cmath>

#include "emulator/clocks/margin_program.hpp"

namespace weft::mpi {
namespace {

constexpr double max_drift = 1000e-6;  // Twice what NTP lets a clock have.

struct Constraint {
  uint32_t from, to;
  double cause, effect;  // From the middle of the run.
  double weight;
};

struct Line {
  double offset = 0, drift = 0;
  double operator()(double time) const { return time + offset + drift * time; }
};

double slack_of(const Constraint& c, const std::vector<Line>& lines) {
  return lines[c.to](c.effect) - lines[c.from](c.cause);
}

// The least sum of slacks along a chain of causes from `origin` to each loom, or back.
std::vector<double> distances(size_t origin, bool back, const std::vector<Constraint>& constraints,
                              const std::vector<Line>& lines) {
  std::vector<double> distance(lines.size(), INFINITY);
  distance[origin] = 0;
  for (bool changed = true; std::exchange(changed, false);) {
    for (const Constraint& c : constraints) {
      const double via = distance[back ? c.to : c.from] + std::max(slack_of(c, lines), 0.0);
      double& known = distance[back ? c.from : c.to];
      changed = changed || via < known;
      known = std::min(known, via);
    }
  }
  return distance;
}

// Looms with causes both ways between them form a group, named by its first. Only there is a
// clock bounded on both sides.
std::vector<size_t> find_groups(size_t looms, const std::vector<Constraint>& constraints) {
  std::vector<size_t> group(looms, SIZE_MAX);
  const std::vector<Line> lines(looms);
  for (size_t first = 0; first < looms; ++first) {
    if (group[first] != SIZE_MAX) continue;
    const auto out = distances(first, false, constraints, lines),
               back = distances(first, true, constraints, lines);
    for (size_t loom = first; loom < looms; ++loom) {
      if (std::isfinite(out[loom] + back[loom])) group[loom] = first;
    }
  }
  return group;
}

// A group's first loom stays. A drift is counted by its effect at the end of the run.
void fit_group(size_t first, const std::vector<size_t>& group,
               const std::vector<Constraint>& constraints, double half_span,
               std::vector<Line>& lines) {
  std::map<size_t, size_t> unknown_of;
  for (size_t loom = first + 1; loom < group.size(); ++loom) {
    if (group[loom] == first) unknown_of.emplace(loom, 2 * unknown_of.size());
  }
  if (unknown_of.empty()) return;
  const auto fit = [&](bool with_drift) {
    std::vector<Slack> slacks;
    for (const Constraint& c : constraints) {
      if (group[c.from] != first || group[c.to] != first) continue;
      Slack& slack = slacks.emplace_back(Slack{c.effect - c.cause, {}, c.weight});
      for (size_t term = 0; const auto& [loom, sign, time] :
                            {std::tuple{c.to, 1.0, c.effect}, {c.from, -1.0, c.cause}}) {
        if (loom == first) continue;
        slack.terms[term++] = {unknown_of[loom], sign};
        slack.terms[term++] = {unknown_of[loom] + 1, with_drift ? sign * time / half_span : 0};
      }
    }
    const size_t causes = slacks.size();
    for (const auto& [loom, unknown] : unknown_of) {
      for (const double sign : {1.0, -1.0})
        slacks.push_back({max_drift * half_span, {{{unknown + 1, sign}}}, 1, true});
    }
    const std::vector<double> x = maximise_margin(2 * unknown_of.size(), slacks);
    double largest_drift = 0;
    for (const auto& [loom, unknown] : unknown_of) {
      lines[loom] = {x[unknown], x[unknown + 1] / half_span};
      largest_drift = std::max(largest_drift, std::abs(lines[loom].drift));
    }
    double margin = INFINITY;
    for (const Slack& slack : std::span(slacks).first(causes))
      margin = std::min(margin, slack.at(x));
    return std::pair(margin, largest_drift);
  };
  const auto [margin, drift] = fit(true);
  if (drift < 0.1 * max_drift) return;
  // A large drift is not in the data if it runs up to its bound, or hardly widens the margin.
  const double without = fit(false).first;
  if (without < 0 || (drift <= 0.7 * max_drift && without < 0.9 * margin)) fit(true);
}

// Between groups, causes run one way. The later group moves no more than it must. Each
// pass settles one more at least; the bound is for times so large that a step is rounded away.
void order_groups(const std::vector<size_t>& group, const std::vector<Constraint>& constraints,
                  std::vector<Line>& lines) {
  bool changed = true;
  for (size_t pass = 0; pass < lines.size() && std::exchange(changed, false); ++pass) {
    for (const Constraint& c : constraints) {
      const double slack = slack_of(c, lines);
      if (group[c.from] == group[c.to] || slack >= 1) continue;
      for (size_t loom = 0; loom < lines.size(); ++loom)
        lines[loom].offset += group[loom] == group[c.to] ? 3 - slack : 0;
      changed = true;
    }
  }
}

}  // namespace

void ClockFit::add(uint32_t from, int64_t cause, uint32_t to, int64_t effect) {
  if (from == to) return;
  Link& link = links_[{from, to}];
  link.points.push_back({cause, effect - cause});
  if (link.points.size() >= link.reduce_at) link.reduce();
}

void ClockFit::pool(Workers& workers) {
  struct Cause {
    uint32_t from, to;
    Point point;
  };
  std::vector<Cause> own;
  for (auto& [looms, link] : std::exchange(links_, {})) {
    link.reduce();
    for (const Point point : link.points) own.push_back({looms.first, looms.second, point});
  }
  for (const Cause& cause : workers.join<Cause>(own))
    links_[{cause.from, cause.to}].points.push_back(cause.point);
}

void ClockFit::Link::reduce() {
  std::sort(points.begin(), points.end());
  const auto bends_up = [](Point a, Point b, Point c) {
    return __int128{b.cause - a.cause} * (c.delay - a.delay) >
           __int128{b.delay - a.delay} * (c.cause - a.cause);
  };
  size_t kept = 0;
  for (const Point point : points) {
    if (kept > 0 && points[kept - 1].cause == point.cause) continue;
    while (kept >= 2 && !bends_up(points[kept - 2], points[kept - 1], point)) --kept;
    points[kept++] = point;
  }
  points.resize(kept);
  reduce_at = 2 * kept + 64;
}

ClockFit::Result ClockFit::solve() {
  int64_t first = INT64_MAX, last = 0;
  for (auto& [looms, link] : links_) {
    link.reduce();
    first = std::min(first, link.points.front().cause);
    last = std::max(last, link.points.back().cause);
  }
  const int64_t middle = links_.empty() ? 0 : first + (last - first) / 2;
  std::vector<Constraint> constraints;
  for (const auto& [looms, link] : links_) {
    for (const Point& point : link.points) {
      constraints.push_back({looms.first, looms.second, static_cast<double>(point.cause - middle),
                             static_cast<double>(point.cause + point.delay - middle),
                             1.0 / static_cast<double>(link.points.size())});
    }
  }

  std::vector<Line> lines(looms_);
  const std::vector<size_t> group = find_groups(looms_, constraints);
  for (size_t loom = 0; loom < looms_; ++loom) {
    if (group[loom] == loom)
      fit_group(loom, group, constraints, std::max(static_cast<double>(last - middle), 1e6), lines);
  }
  order_groups(group, constraints, lines);

  Result result;
  const auto out = distances(0, false, constraints, lines),
             back = distances(0, true, constraints, lines);
  for (size_t loom = 0; loom < looms_; ++loom) {
    result.corrections.push_back({std::llround(lines[loom].offset), lines[loom].drift, middle});
    result.uncertainties.push_back(
        group[loom] == 0 ? std::optional(std::llround(std::max(out[loom], back[loom])))
                         : std::nullopt);
  }
  for (const Constraint& c : constraints)
    result.worst_violation =
        std::max<int64_t>(result.worst_violation, std::llround(-slack_of(c, lines)));
  return result;
}

}  // namespace weft::mpi
