#include "emulator/analysis/steps/main_loop.hpp"

#include <numeric>

#include "emulator/text/text.hpp"

namespace weft {
namespace {

constexpr size_t max_studied = 20'000;  // Visits of one frame.
constexpr int64_t fewest_steps = 3;

// A frame by its way from the program's start; or, innermost, a call.
struct Node {
  uint32_t parent = 0;
  const Site* frame = nullptr;
  int64_t visits = 0, first = never, last = 0;
  bool only_polls = true;
  bool counts_repeats = false;  // The twin of a call's node.
  // Of its first visits, once it is a candidate: the entry and the exit of their first call, and
  // the exit of the call before.
  std::vector<int64_t> times, exits, exits_before;
};

// Most of a loop's turns take a fair part of the mean. Those of a loop within a step's exchange
// do not.
bool is_even(std::span<const int64_t> times, size_t stride = 1) {
  std::vector<int64_t> lengths;
  for (size_t i = stride; i < times.size(); i += stride)
    lengths.push_back(times[i] - times[i - stride]);
  if (lengths.empty()) return false;
  std::ranges::sort(lengths);
  return lengths[lengths.size() / 4] * 4 >= lengths[lengths.size() * 9 / 10] / 2;
}

// Ranks that take turns to be late enter a call at uneven times, and leave it at even ones.
bool is_even(const Node& node, size_t stride = 1) {
  return is_even(node.times, stride) || is_even(node.exits, stride) ||
         is_even(node.exits_before, stride);
}

// Whether the longest of every `stride` turns nearly always has the same place among them. A busy
// machine makes turns uneven too, but at random.
bool has_rhythm(std::span<const int64_t> times, size_t stride) {
  std::vector<size_t> longest_at(stride);
  size_t groups = 0;
  for (size_t first = 0; first + stride < times.size(); first += stride, ++groups) {
    const auto length = [&](size_t place) {
      return times[first + place + 1] - times[first + place];
    };
    size_t longest = 0;
    for (size_t place = 1; place < stride; ++place)
      longest = length(place) > length(longest) ? place : longest;
    ++longest_at[longest];
  }
  return std::ranges::max(longest_at) * 4 >= groups * 3;
}

class LoopFinder {
 public:
  LoopFinder(const CallSequence& calls, const Outline& outline) : calls_(calls), nodes_(1) {
    std::map<std::tuple<uint32_t, std::string_view, std::string_view>, uint32_t> ids;
    for (const Point point : calls.points) {
      std::vector<uint32_t>& path = paths_.emplace_back();
      const auto descend = [&](const Site* frame, std::string_view place, std::string_view name) {
        const uint32_t parent = path.empty() ? 0 : path.back();
        const auto [id, is_new] = ids.try_emplace({parent, place, name}, nodes_.size());
        if (is_new) nodes_.push_back({parent, frame});
        path.push_back(id->second);
        if (mpi::spec_of(point.function).kind != mpi::Kind::poll)
          nodes_[id->second].only_polls = false;
      };
      std::vector<const Site*> frames;
      for (const Site* frame = &outline.sites[point.site]; frame != nullptr;
           frame = frame->caller.get())
        frames.insert(frames.begin(), frame);
      for (const Site* frame : frames) descend(frame, frame->place, frame->function);
      descend(nullptr, "", name_of(point.function));
      descend(nullptr, "", "");
      nodes_[path.back()].counts_repeats = true;
    }
  }

  std::optional<MainLoop> find() {
    visit_nodes([](Node& node, const CallSequence::Item& call, int64_t /*exit_before*/) {
      ++node.visits;
      node.first = std::min(node.first, call.entry);
      node.last = call.entry;
      return true;
    });
    const std::vector<uint32_t> candidates = choose_candidates();
    if (candidates.empty()) return std::nullopt;
    uint32_t best = candidates[0];
    for (const uint32_t inner : std::span(candidates).subspan(1)) {
      if (is_step(inner, nodes_[best])) best = inner;
    }
    return describe(best);
  }

 private:
  void visit_nodes(auto take) {
    std::span<const uint32_t> before;
    int64_t last_exit = 0;
    calls_.visit([&](const CallSequence::Item& call) {
      const int64_t exit_before = std::exchange(last_exit, call.exit);
      const std::span<const uint32_t> path = paths_[call.point];
      const auto parted = std::ranges::mismatch(path, std::exchange(before, path)).in1;
      return std::all_of(std::min(parted, path.end() - 1), path.end(),
                         [&](uint32_t node) { return take(nodes_[node], call, exit_before); });
    });
  }

  // One node for each number of visits, from the fewest: the first to be visited, and the
  // outermost.
  std::vector<uint32_t> choose_candidates() {
    int64_t longest = 0;
    const auto is_loop = [](const Node& node) {
      return node.visits >= fewest_steps && !node.only_polls;
    };
    const auto length_of = [](const Node& node) {
      return (node.last - node.first) + (node.last - node.first) / (node.visits - 1);
    };
    for (const Node& node : nodes_)
      longest = std::max(longest, is_loop(node) ? length_of(node) : 0);
    std::map<int64_t, uint32_t> by_visits;
    for (uint32_t id = 0; id < nodes_.size(); ++id) {
      if (!is_loop(nodes_[id]) || length_of(nodes_[id]) < longest / 2) continue;
      uint32_t& chosen = by_visits.try_emplace(nodes_[id].visits, id).first->second;
      if (nodes_[id].first < nodes_[chosen].first) chosen = id;
    }
    std::vector<uint32_t> candidates;
    for (const auto& [visits, id] : by_visits) {
      candidates.push_back(id);
      nodes_[id].times.reserve(std::min<size_t>(visits, max_studied));
    }
    size_t unfinished = candidates.size();
    visit_nodes([&](Node& node, const CallSequence::Item& call, int64_t exit_before) {
      if (node.times.size() == node.times.capacity()) return unfinished > 0;
      node.times.push_back(call.entry);
      node.exits.push_back(call.exit);
      node.exits_before.push_back(exit_before);
      unfinished -= node.times.size() == node.times.capacity() ? 1 : 0;
      return true;
    });
    return candidates;
  }

  // Each of its turns takes one of two ways through its own function.
  bool has_branches(const Node& loop) const {
    std::set<int64_t> visits;
    for (const Node& node : nodes_) {
      if (node.parent != loop.parent || node.visits == 0 || node.visits >= loop.visits) continue;
      if (visits.contains(loop.visits - node.visits) && node.visits * 2 != loop.visits) return true;
      visits.insert(node.visits);
    }
    return false;
  }

  // Whether the outer loop is no more than an occasion in the turns of the inner.
  bool is_step(uint32_t id, const Node& outer) const {
    const Node& inner = nodes_[id];
    const double turns = ratio(inner.visits, outer.visits);
    if (turns < 1.5 || has_branches(inner)) return true;
    if (turns < 5 || !is_even(inner)) return false;
    std::vector<int64_t> counts;
    int64_t with_outer = 0, crossings = 0;
    for (auto before = inner.times.begin(); const int64_t time : outer.times) {
      const auto next = std::ranges::lower_bound(inner.times, time);
      if (next == inner.times.begin() || next == inner.times.end()) continue;
      if (crossings++ > 0) counts.push_back(next - before);
      with_outer += next[0] - next[-1];
      before = next;
    }
    if (outer.visits < 5 || counts.empty()) return true;
    // A solver takes now more iterations and now fewer.
    const auto [least, most] = std::ranges::minmax(counts);
    if (most - least > std::max<int64_t>(2, least / 10))
      return turns > 4 * static_cast<double>(outer.visits);
    const int64_t all = inner.times.back() - inner.times.front();
    const int64_t own =
        with_outer - crossings * (all - with_outer) / (std::ssize(inner.times) - 1 - crossings);
    return turns > static_cast<double>(outer.visits) || own < all / 10;
  }

  // By their lines in the innermost function that they share.
  bool comes_before(uint32_t point, uint32_t marker) const {
    const auto [own, other] = std::ranges::mismatch(paths_[point], paths_[marker]);
    const Site *a = nodes_[*own].frame, *b = nodes_[*other].frame;
    return a != nullptr && b != nullptr && a->function == b->function && a->line > 0 &&
           a->line < b->line;
  }

  MainLoop describe(uint32_t id) const {
    using enum MainLoop::Role;
    const Node& node = nodes_[id];
    MainLoop loop{.roles = std::vector(paths_.size(), outside),
                  .counts_repeats = node.counts_repeats};
    for (size_t stride = 2; stride <= 12 && !is_even(node, loop.visits_a_step); ++stride) {
      if (node.visits % static_cast<int64_t>(stride) == 0 &&
          node.visits / static_cast<int64_t>(stride) >= fewest_steps && is_even(node, stride) &&
          has_rhythm(node.times, stride))
        loop.visits_a_step = static_cast<int64_t>(stride);
    }
    for (uint32_t point = 0; point < paths_.size(); ++point) {
      if (std::ranges::count(paths_[point], id) > 0) loop.roles[point] = marker;
    }
    add_roles(node, loop);
    return loop;
  }

  // What leads up to the first marker comes before the marker in every step. An occasional call
  // does too if it takes the place of those, or if its line says so.
  void add_roles(const Node& node, MainLoop& loop) const {
    using enum MainLoop::Role;
    std::vector<uint32_t> lead_in;
    std::vector<int64_t> turns_with(paths_.size()), last_turn(paths_.size(), -1);
    int64_t turns = 0;
    bool is_in_marker = false;
    calls_.visit([&](const CallSequence::Item& call) {
      const bool was_in_marker = std::exchange(is_in_marker, loop.roles[call.point] == marker);
      if (is_in_marker && turns == 0) loop.first_marker = call.point;
      turns += is_in_marker && (!was_in_marker || loop.counts_repeats) ? 1 : 0;
      if (turns == 0) {
        std::erase(lead_in, call.point);
        lead_in.push_back(call.point);
      } else if (std::exchange(last_turn[call.point], turns) != turns && call.entry < node.last) {
        ++turns_with[call.point];
      }
      return call.entry < node.last;
    });
    for (uint32_t point = 0; point < paths_.size(); ++point) {
      if (turns_with[point] > 0 && loop.roles[point] != marker) loop.roles[point] = after;
      loop.is_occasional.push_back(loop.roles[point] == after &&
                                   2 * turns_with[point] * loop.visits_a_step < turns);
    }
    bool has_lead_in = false;
    for (; !lead_in.empty() && loop.roles[lead_in.back()] == after; lead_in.pop_back()) {
      loop.roles[lead_in.back()] = before;
      has_lead_in = has_lead_in || !loop.is_occasional[lead_in.back()];
    }
    const std::vector<bool> precedes = find_calls_before_the_usual(loop);
    for (uint32_t point = 0; point < paths_.size(); ++point) {
      if (loop.roles[point] == after && loop.is_occasional[point] &&
          (comes_before(point, loop.first_marker) || (has_lead_in && !precedes[point])))
        loop.roles[point] = before;
    }
  }

  // The points that are ever followed by a usual call before the next marker.
  std::vector<bool> find_calls_before_the_usual(const MainLoop& loop) const {
    std::vector<bool> precedes(paths_.size());
    std::vector<uint32_t> pending;
    size_t seen = 0;
    calls_.visit([&](const CallSequence::Item& call) {
      const MainLoop::Role role = loop.roles[call.point];
      if (loop.is_occasional[call.point]) {
        if (std::ranges::count(pending, call.point) == 0) pending.push_back(call.point);
      } else if (role != MainLoop::Role::outside) {
        for (const uint32_t point : pending)
          precedes[point] = precedes[point] || role != MainLoop::Role::marker;
        pending.clear();
      }
      return ++seen < 20 * max_studied;
    });
    return precedes;
  }

  const CallSequence& calls_;
  std::vector<Node> nodes_;                   // The first is the root.
  std::vector<std::vector<uint32_t>> paths_;  // By point, the outermost node first.
};

}  // namespace

std::optional<MainLoop> find_main_loop(const CallSequence& calls, const Outline& outline) {
  return LoopFinder(calls, outline).find();
}

}  // namespace weft
