#include "emulator/write/answers/path_tree.hpp"

#include <deque>

#include "emulator/text/text.hpp"

namespace weft {
namespace {

class PathTree {
 public:
  explicit PathTree(size_t max_rows) : max_rows_(max_rows) {}

  void add(int32_t rank, const ThreadStatus& thread) {
    Node* node = &nodes_.front();
    const auto descend = [&](const std::string& function, const std::string& site) {
      Node*& child = node->children[{function, site}];
      if (child == nullptr) child = &nodes_.emplace_back(Node{function, site});
      node = child;
      if (node->ranks.empty() || node->ranks.back() != rank) node->ranks.push_back(rank);
    };
    for (auto frame = thread.call_path.rbegin(); frame != thread.call_path.rend(); ++frame)
      descend(frame->function != frame->site ? frame->function : "-", frame->site);
    if (thread.call || thread.sampled_ns)
      return descend(thread.call.value_or("(its last sample)"), "");
    const bool is_between = thread.state == "computing" && thread.last_call;
    descend(is_between ? fmt::format("(computing after {})", *thread.last_call)
                       : fmt::format("({})", thread.state),
            is_between ? thread.last_site.value_or("") : "");
  }

  std::vector<PathTreeFrame> rows() {
    add_children(nodes_.front(), "");
    while (!branches_.empty()) {
      const Branch branch = std::move(branches_.back());
      branches_.pop_back();
      add_branch(branch);
    }
    return std::move(rows_);
  }

 private:
  struct Node {
    std::string function, site;
    std::vector<int> ranks;
    std::map<std::pair<std::string, std::string>, Node*> children;
  };
  struct Branch {
    const Node* node;
    std::string first_indent, indent;
  };

  // Once the table is full, the remaining small branches share a row. The largest always shows.
  void add_children(const Node& fork, const std::string& indent) {
    std::vector<const Node*> children;
    for (const auto& [frame, child] : fork.children) children.push_back(child);
    std::ranges::sort(children, {}, [](const Node* child) {
      return std::pair(child->ranks.size(), child->ranks[0]);
    });
    const size_t room = max_rows_ - std::min(max_rows_, leaves_) + 1;
    if (children.size() > 3 && children.size() - 1 > room) {
      const auto first = children.begin() + static_cast<ptrdiff_t>(std::max<size_t>(room, 2)) - 1,
                 last = children.end() - 1;
      Node& rest = nodes_.emplace_back(
          Node{fmt::format("({} more branches; --top 0 shows all)", last - first)});
      std::set<int> ranks;
      for (const Node* child : std::span(first, last))
        ranks.insert(child->ranks.begin(), child->ranks.end());
      rest.ranks.assign(ranks.begin(), ranks.end());
      *first = &rest;
      children.erase(first + 1, last);
    }
    leaves_ += children.empty() ? 0 : children.size() - 1;
    for (auto child = children.rbegin(); child != children.rend(); ++child) {
      const bool is_last = child == children.rbegin();
      if (children.size() == 1) {
        branches_.push_back({*child, indent, indent});
      } else {
        branches_.push_back(
            {*child, indent + (is_last ? "└─ " : "├─ "), indent + (is_last ? "   " : "│  ")});
      }
    }
  }

  // Its frames up to the next fork. Of a long run, both ends show.
  void add_branch(const Branch& branch) {
    std::vector<const Node*> run = {branch.node};
    while (run.back()->children.size() == 1 &&
           run.back()->children.begin()->second->ranks.size() == branch.node->ranks.size())
      run.push_back(run.back()->children.begin()->second);
    const size_t kept = std::max<size_t>(max_rows_ / 2, 2);
    for (size_t i = 0; i < run.size(); ++i) {
      if (i == 2 && run.size() - i > kept + 1) {
        rows_.push_back(
            {"", "", fmt::format("{}({} more frames)", branch.indent, run.size() - kept - i), ""});
        i = run.size() - kept;
      }
      rows_.push_back({i == 0 ? std::to_string(run[i]->ranks.size()) : "",
                       i == 0 ? list_ranks(run[i]->ranks) : "",
                       (i == 0 ? branch.first_indent : branch.indent) + run[i]->function,
                       run[i]->site});
    }
    add_children(*run.back(), branch.indent);
  }

  size_t max_rows_, leaves_ = 1;
  std::deque<Node> nodes_{1};
  std::vector<Branch> branches_;  // Yet to be shown, the next one last.
  std::vector<PathTreeFrame> rows_;
};

}  // namespace

std::vector<PathTreeFrame> path_tree_of(const Snapshot& snapshot, const Selection& selection,
                                        size_t max_rows) {
  if (std::ranges::all_of(snapshot.ranks,
                          [](const RankStatus& rank) { return rank.call_path.empty(); }))
    return {};
  PathTree tree(max_rows);
  for (const RankStatus& rank : snapshot.ranks) {
    if (!selection.has_rank(rank.rank)) continue;
    tree.add(rank.rank, rank);
    for (const ThreadStatus& thread : rank.other_threads) tree.add(rank.rank, thread);
  }
  return tree.rows();
}

void add_path_tree(const Snapshot& snapshot, const Selection& selection, Page& page) {
  std::vector<Page::Row> rows;
  for (const auto& [count, ranks, function, site] :
       path_tree_of(snapshot, selection, page.max_rows()))
    rows.push_back({count, ranks, function, site});
  page.whole_table("Call paths, the odd ones out first",
                   {">count", "ranks", "function, and what it calls", "site"}, rows);
}

}  // namespace weft
