#include "emulator/analysis/waits/history.hpp"

namespace weft {
namespace {

uint64_t cause_key_of(const History::Entry& entry) {
  return uint64_t{entry.thread} << 32 | uint64_t{entry.activity} << 1 | uint64_t{entry.is_wait};
}

}  // namespace

// One more stays, for `last_by`. They go in batches, since the others must move.
void History::drop_before(int64_t time) {
  constexpr size_t batch = 24;
  if (entries_.size() <= batch || entries_[batch].end > time) return;
  const auto last = std::ranges::upper_bound(entries_, time, {}, &Entry::end) - 1;
  merged_ -= std::min<size_t>(merged_, last - entries_.begin());
  entries_.erase(entries_.begin(), last);
}

// Keeps the newest entries as they are. Before those it keeps sums by cause, over ever longer
// times.
void History::shorten(int64_t needed_from) {
  constexpr size_t longest = 400, kept = 128, max_merged = 128;
  drop_before(needed_from);
  if (entries_.size() < longest) return;
  const int64_t now = entries_.back().end;
  const auto old = std::span(entries_).first(entries_.size() - kept);
  thread_local absl::flat_hash_map<uint64_t, uint32_t> place_of;
  thread_local std::vector<Entry> merged;
  merged.clear();
  // Entries of one age follow each other. Most repeat a cause that has just been seen.
  std::array<uint32_t, 32> recent{};
  size_t first_of_age = 0;
  for (int last_age = -2; const Entry& entry : old) {
    const int age = entry.end <= synchronised_at_
                        ? -1
                        : std::bit_width(static_cast<uint64_t>(now - entry.end)) / 2;
    if (std::exchange(last_age, age) != age) {
      first_of_age = merged.size();
      place_of.erase(place_of.begin(), place_of.end());
    }
    const uint64_t key = cause_key_of(entry);
    uint32_t& place = recent[key * 0x9e3779b97f4a7c15 >> 59];
    if (place < first_of_age || place >= merged.size() || cause_key_of(merged[place]) != key)
      place = place_of.try_emplace(key, merged.size()).first->second;
    if (place == merged.size()) {
      merged.push_back(entry);
      continue;
    }
    Entry& sum = merged[place];
    sum.begin = std::min(sum.begin, entry.begin);
    sum.end = entry.end;
    sum.time += entry.time;
  }
  if (merged.size() > max_merged) {
    std::ranges::nth_element(
        merged, merged.begin() + max_merged, std::greater(),
        [&](const Entry& entry) { return std::pair(entry.end > synchronised_at_, entry.time); });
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
    if (entries_[i].end <= time) return ActivityId{entries_[i].activity};
  }
  return std::nullopt;
}

}  // namespace weft
