// Counts of messages for ranges of tags, so that a program with a new tag for each step needs few.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace weft::mpi {

// In place of a count that was too scattered to keep. It stands for all tags.
constexpr int64_t uncounted = -1;

template <class Route>
struct TagCount {
  Route route;  // The rest of the envelope.
  int32_t first_tag, last_tag;
  int64_t count;  // For each of those tags.
};

// Afterwards they are in order, do not overlap, and none is 0.
template <class Route, template <class, class> class List, template <class> class Allocator>
void add_up(List<TagCount<Route>, Allocator<TagCount<Route>>>& counts) {
  struct Edge {
    std::pair<Route, int64_t> place;
    uint64_t rise;
  };
  List<Edge, Allocator<Edge>> edges;
  for (const auto& [route, first, last, count] : counts) {
    edges.push_back({{route, first}, static_cast<uint64_t>(count)});
    edges.push_back({{route, int64_t{last} + 1}, -static_cast<uint64_t>(count)});
  }
  std::ranges::sort(edges, {}, &Edge::place);
  counts.clear();
  uint64_t level = 0, shown = 0;
  for (size_t i = 0; i < edges.size(); ++i) {
    level += edges[i].rise;
    if (level == shown || (i + 1 < edges.size() && edges[i + 1].place == edges[i].place)) continue;
    const auto& [route, tag] = edges[i].place;
    if (shown != 0) counts.back().last_tag = static_cast<int32_t>(tag - 1);
    if (level != 0)
      counts.push_back({route, static_cast<int32_t>(tag), 0, static_cast<int64_t>(level)});
    shown = level;
  }
}

}  // namespace weft::mpi
