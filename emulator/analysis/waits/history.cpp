#include "emulator/analysis/waits/history.hpp"

namespace weft {

// Keeps the newest entries as they are. Before those it keeps sums by cause, over ever longer
// times.
void History::shorten() {
  constexpr size_t longest = 400, kept = 128, max_merged = 128;
  if (entries_.size() < longest) return;
  const int64_t now = entries_.back().end;
  const auto old = std::span(entries_).first(entries_.size() - kept);
  thread_local absl::flat_hash_map<std::pair<uint64_t, int>, size_t> place_of;
  thread_local std::vector<Entry> merged;
  place_of.erase(place_of.begin(), place_of.end());
  merged.clear();
  for (const Entry& entry : old) {
    const int age = entry.end <= synchronised_at_
                        ? -1
                        : std::bit_width(static_cast<uint64_t>(now - entry.end)) / 2;
    const auto [place, is_new] =
        place_of.try_emplace({uint64_t{entry.cause.thread} << 32 | entry.cause.activity,
                              2 * age + (entry.is_wait ? 1 : 0)},
                             merged.size());
    if (is_new) {
      merged.push_back(entry);
      continue;
    }
    Entry& sum = merged[place->second];
    sum.begin = std::min(sum.begin, entry.begin);
    sum.end = entry.end;
    sum.cause.time += entry.cause.time;
  }
  if (merged.size() > max_merged) {
    std::ranges::nth_element(merged, merged.begin() + max_merged, std::greater(),
                             [&](const Entry& entry) {
                               return std::pair(entry.end > synchronised_at_, entry.cause.time);
                             });
    merged.resize(max_merged);
  }
  std::ranges::stable_sort(merged, {}, &Entry::end);
  entries_.erase(std::ranges::copy(merged, entries_.begin()).out,
                 entries_.begin() + std::ssize(old));
  merged_ = merged.size();
}

size_t History::count_before(int64_t time) const {
  // It is mostly near the end.
  size_t low = entries_.size(), high = low;
  for (size_t step = 1; low > merged_ && entries_[low - 1].begin >= time; step *= 4) {
    high = low - 1;
    low -= std::min(step, low - merged_);
  }
  return std::ranges::lower_bound(entries().subspan(low, high - low), time, {}, &Entry::begin) -
         entries().begin();
}

std::optional<ActivityId> History::last_by(int64_t time) const {
  for (size_t i = count_before(time); i-- > 0;) {
    if (entries_[i].end <= time) return entries_[i].cause.activity;
  }
  return std::nullopt;
}

}  // namespace weft
