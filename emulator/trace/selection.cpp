#include "emulator/trace/selection.hpp"

#include "emulator/text/text.hpp"

namespace weft {

Selection Selection::kept_part(const Trace& trace) const {
  if (to <= trace.kept_from && trace.kept_from > 0)
    throw Refusal("{} has dropped its events before {}, as --keep asked", trace.folder.string(),
                  duration_text(trace.kept_from));
  return {std::max(from, trace.kept_from), to, ranks, is_whole};
}

void Selection::check_ranks(const Trace& trace) const {
  for (const auto& [first, last] : ranks) {
    if (last >= trace.rank_count)
      throw Refusal("{} has {}, so no rank {}", trace.folder.string(),
                    counted(trace.rank_count, "rank"), last);
  }
}

std::vector<bool> Selection::threads_of(const Trace& trace) const {
  check_ranks(trace);
  std::vector<bool> chosen(trace.threads.size());
  for (const ThreadId thread : trace.threads.ids())
    chosen[thread] = has_rank(trace.rank_of(thread));
  return chosen;
}

void Selection::check_duration(const Trace& trace, int64_t duration) const {
  if (from <= duration) return;
  throw Refusal("{} ends at {}, before the window begins", trace.folder.string(),
                duration_text(duration));
}

}  // namespace weft
