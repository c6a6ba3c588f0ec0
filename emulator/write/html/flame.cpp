#include "emulator/write/html/flame.hpp"

#include <cmath>
#include <numeric>

#include "emulator/text/text.hpp"

namespace weft {
namespace {

class FlameTree {
 public:
  // `leaf` is what the innermost frame calls, or empty.
  void add(std::span<const PathFrame> path, const std::string& leaf, bool is_mpi, int64_t time,
           int64_t caused) {
    int32_t node = 0;
    const auto add_to = [&](FlameNode& own) {
      own.time_ns += time;
      own.caused_ns += caused;
    };
    const auto descend = [&](const std::string& name, bool is_of_mpi) {
      const auto [child, is_new] = children_.try_emplace({node, name}, nodes_.size());
      if (is_new) nodes_.push_back({node, name, is_of_mpi});
      add_to(nodes_[node = child->second]);
    };
    add_to(nodes_[0]);
    for (auto frame = path.rbegin(); frame != path.rend(); ++frame) {
      // All code without a name in one binary counts as one.
      const std::string& name = frame->function;
      descend(name != frame->site ? name : name.substr(0, name.rfind("+0x")), false);
    }
    if (!leaf.empty()) descend(leaf, is_mpi);
  }

  // Without those that would be under a pixel wide at a hundredfold zoom.
  std::vector<FlameNode> nodes() && {
    std::vector<FlameNode> kept;
    std::vector<int32_t> places;
    const int64_t all = nodes_[0].time_ns;
    for (FlameNode& node : nodes_) {
      const bool is_kept = node.time_ns > all / 100'000;
      places.push_back(static_cast<int32_t>(kept.size()));
      if (node.caller >= 0) node.caller = places[node.caller];
      if (is_kept) kept.push_back(std::move(node));
    }
    return kept;
  }

 private:
  std::vector<FlameNode> nodes_{{-1, "all"}};
  std::map<std::pair<int32_t, std::string>, int32_t> children_;
};

// By stretch: the waiting that it causes, and that no sampled function is proven to.
std::vector<int64_t> unproven_waiting(const Report& report) {
  // By the call that ends the code, since a cause sums the stretches that end alike.
  std::map<int32_t, int64_t> proven;
  for (const CodeCause& cause : report.code_causes) {
    if (!cause.function.empty()) proven[report.stretches[cause.stretch].call] += cause.time_ns;
  }
  std::vector<int64_t> rests;
  for (const Stretch& stretch : report.stretches) {
    const int64_t known = std::min(stretch.caused_ns, proven[stretch.call]);
    proven[stretch.call] -= known;
    rests.push_back(stretch.caused_ns - known);
  }
  // Waiting that is passed on is known only by rank, so a function may have more than its stretch.
  int64_t excess = 0;
  for (const auto& [call, time] : proven) excess += time;
  const double share = 1 - ratio(excess, std::reduce(rests.begin(), rests.end()));
  for (int64_t& rest : rests) rest = std::llround(std::max(share, 0.0) * static_cast<double>(rest));
  return rests;
}

}  // namespace

// What no sampled function is proven to cause goes to the function that makes the next call.
std::vector<FlameNode> flame_of(const Measurement& measured, const Report& report) {
  FlameTree tree;
  for (uint32_t stack = 0; const CodeTimes::OfStack& own : measured.code.stacks) {
    if (own.time > 0)
      tree.add(call_path_of(measured.outline.stacks[StackId{stack}]), "", false, own.time, 0);
    ++stack;
  }
  for (const CodeCause& cause : report.code_causes) {
    if (!cause.function.empty()) tree.add(cause.call_path, "", false, 0, cause.time_ns);
  }
  const std::vector<int64_t> unproven = unproven_waiting(report);
  for (size_t i = 0; i < report.stretches.size(); ++i) {
    const Stretch& stretch = report.stretches[i];
    const SiteUsage none, &site = stretch.call >= 0 ? report.sites[stretch.call] : none;
    if (stretch.kind == "mpi") {
      tree.add(site.call_path, site.function, true, stretch.time_ns + stretch.blocked_ns,
               unproven[i]);
    } else if (stretch.kind == "compute" && report.sampling.samples == 0) {
      tree.add(site.call_path,
               "(code before " + (stretch.call >= 0 ? site.function : "the end") + ")", false,
               stretch.time_ns, unproven[i]);
    } else {
      tree.add(site.call_path, "", false, 0, unproven[i]);
    }
  }
  return std::move(tree).nodes();
}

}  // namespace weft
