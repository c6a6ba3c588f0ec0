// Who waits for whom, and which of those waits can never end.
#pragma once

#include "emulator/trace/ids.hpp"

namespace weft {

class WaitGraph {
 public:
  using Node = uint32_t;
  enum class Needs : uint8_t { all, any };

  // The first nodes are the processes. Each can go on if any of its threads can.
  explicit WaitGraph(size_t processes) : processes_(processes), nodes_(processes, {Needs::any}) {}

  // Without edges, one that needs all can go on, and one that needs any cannot.
  Node add(Needs needs, std::vector<Node> edges = {}) {
    nodes_.push_back({needs, std::move(edges)});
    return static_cast<Node>(nodes_.size() - 1);
  }
  void link(Node from, Node to) { nodes_[from].edges.push_back(to); }

  struct Verdict {
    std::vector<bool> is_stuck;                  // By process.
    std::vector<ProcessId> deadlocked;           // The processes on any cycle.
    std::vector<std::vector<ProcessId>> cycles;  // One for each separate deadlock.
  };
  Verdict judge() const;

 private:
  struct Entry {
    Needs needs;
    std::vector<Node> edges;
  };
  using Edges = std::vector<std::vector<Node>>;

  std::vector<Node> stuck_among(const std::vector<Node>& sorted, const Edges& waiters) const;
  std::vector<std::vector<Node>> components(const std::vector<bool>& is_stuck,
                                            const Edges& waiters) const;
  std::vector<ProcessId> cycle_in(const std::vector<Node>& component) const;

  size_t processes_;
  std::vector<Entry> nodes_;
};

}  // namespace weft
