// The part of a trace that a user asks about: a time window and a set of ranks.
#pragma once

#include <algorithm>
#include <vector>

#include "emulator/trace/trace.hpp"

namespace weft {

struct Selection {
  int64_t from = 0, to = INT64_MAX;
  std::vector<std::pair<int32_t, int32_t>> ranks;  // First and last of each range; empty for all.
  bool is_whole = false;  // The time before MPI_Init ends and after MPI_Finalize begins counts too.

  bool has_time(int64_t time) const { return time >= from && time <= to; }
  bool has_rank(int32_t rank) const {
    return ranks.empty() || std::ranges::any_of(ranks, [&](const auto& range) {
             return rank >= range.first && rank <= range.second;
           });
  }
  int64_t overlap(int64_t begin, int64_t end) const {
    return std::max<int64_t>(std::min(end, to) - std::max(begin, from), 0);
  }
  bool is_all() const { return from == 0 && to == INT64_MAX && ranks.empty(); }

  // Without the time of which events are dropped. Refuses a window that lies in that.
  Selection kept_part(const Trace& trace) const;
  // Refuses ranks that the trace cannot have.
  void check_ranks(const Trace& trace) const;
  // Whether each thread is chosen, after that check.
  std::vector<bool> threads_of(const Trace& trace) const;
  // Refuses a window that begins after the trace's end.
  void check_duration(const Trace& trace, int64_t duration) const;
};

}  // namespace weft
