#include "emulator/analysis/inspect/wait_graph.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace weft {

// All other nodes are free. This frees each whose needs are met, until none is left to free.
std::vector<WaitGraph::Node> WaitGraph::stuck_among(const std::vector<Node>& sorted,
                                                    const Edges& waiters) const {
  std::map<Node, size_t> lacking;
  std::vector<Node> freed;
  for (const Node node : sorted) {
    const std::vector<Node>& edges = nodes_[node].edges;
    const size_t inside = std::ranges::count_if(
        edges, [&](Node other) { return std::ranges::binary_search(sorted, other); });
    lacking[node] = nodes_[node].needs == Needs::all ? inside : inside == edges.size() ? 1 : 0;
    if (lacking[node] == 0) freed.push_back(node);
  }
  for (size_t i = 0; i < freed.size(); ++i) {
    for (const Node waiter : waiters[freed[i]]) {
      const auto found = lacking.find(waiter);
      if (found != lacking.end() && found->second > 0 && --found->second == 0)
        freed.push_back(waiter);
    }
  }
  std::vector<Node> stuck;
  std::ranges::copy_if(sorted, std::back_inserter(stuck),
                       [&](Node node) { return lacking[node] > 0; });
  return stuck;
}

// Kosaraju's strongly connected components, without recursion. Each is sorted.
std::vector<std::vector<WaitGraph::Node>> WaitGraph::components(const std::vector<bool>& is_stuck,
                                                                const Edges& waiters) const {
  std::vector<bool> is_left = is_stuck;
  std::vector<Node> by_finish;
  for (Node root = 0; root < nodes_.size(); ++root) {
    if (!is_left[root]) continue;
    is_left[root] = false;
    for (std::vector<std::pair<Node, size_t>> path = {{root, 0}}; !path.empty();) {
      auto& [node, taken] = path.back();
      if (taken == nodes_[node].edges.size()) {
        by_finish.push_back(node);
        path.pop_back();
      } else if (const Node next = nodes_[node].edges[taken++]; is_left[next]) {
        is_left[next] = false;
        path.emplace_back(next, 0);
      }
    }
  }
  is_left = is_stuck;
  std::vector<std::vector<Node>> found;
  for (auto root = by_finish.rbegin(); root != by_finish.rend(); ++root) {
    if (!is_left[*root]) continue;
    is_left[*root] = false;
    std::vector<Node>& members = found.emplace_back(1, *root);
    for (size_t i = 0; i < members.size(); ++i) {
      for (const Node waiter : waiters[members[i]]) {
        if (is_left[waiter]) members.push_back(waiter);
        is_left[waiter] = false;
      }
    }
    std::ranges::sort(members);
  }
  return found;
}

// A shortest way from the first process back to it. It passes another process if there is one,
// since a wildcard's senders include its own process.
std::vector<ProcessId> WaitGraph::cycle_in(const std::vector<Node>& component) const {
  using Place = std::pair<Node, bool>;  // With whether another process has been passed.
  const Place start{component[0], false}, goal{component[0], component[1] < processes_};
  std::map<Place, Place> reached_from;
  std::vector<Place> queue = {start};
  for (size_t i = 0; i < queue.size() && !reached_from.contains(goal); ++i) {
    const Place here = queue[i];
    for (const Node next : nodes_[here.first].edges) {
      const Place place{next, here.second || (next < processes_ && next != start.first)};
      if (std::ranges::binary_search(component, next) && (place != start || place == goal) &&
          reached_from.emplace(place, here).second)
        queue.push_back(place);
    }
  }
  std::vector<ProcessId> cycle;
  for (Place place = reached_from.at(goal); place != start; place = reached_from.at(place)) {
    if (place.first < processes_) cycle.push_back(ProcessId{place.first});
  }
  cycle.push_back(ProcessId{start.first});
  std::ranges::reverse(cycle);
  return cycle;
}

WaitGraph::Verdict WaitGraph::judge() const {
  Edges waiters(nodes_.size());
  for (Node node = 0; node < nodes_.size(); ++node) {
    for (const Node awaited : nodes_[node].edges) waiters[awaited].push_back(node);
  }
  std::vector<Node> all(nodes_.size());
  std::iota(all.begin(), all.end(), 0);
  Verdict verdict{std::vector<bool>(nodes_.size())};
  for (const Node node : stuck_among(all, waiters)) verdict.is_stuck[node] = true;
  for (const std::vector<Node>& component : components(verdict.is_stuck, waiters)) {
    // A cycle through a wildcard may hold only because of a deadlock elsewhere.
    if (component.size() == 1 || stuck_among(component, waiters).empty()) continue;
    for (const Node node : component) {
      if (node < processes_) verdict.deadlocked.push_back(ProcessId{node});
    }
    verdict.cycles.push_back(cycle_in(component));
  }
  std::ranges::sort(verdict.cycles);
  verdict.is_stuck.resize(processes_);
  return verdict;
}

}  // namespace weft
