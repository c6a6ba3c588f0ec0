#include "emulator/analysis/waits/sample_history.hpp"

namespace weft {

// One of two neighbours comes to stand for both, with a chance in proportion to its time.
void SampleHistory::shorten() {
  constexpr size_t least_growth = 256;
  constexpr int64_t parts_of_an_age = 64;
  if (entries_.size() < kept_ + least_growth) return;
  int64_t age = 0;
  auto kept = entries_.rbegin();
  for (auto older = kept + 1; older != entries_.rend(); ++older) {
    const int64_t both = kept->sample.cpu_time + older->sample.cpu_time;
    if (both > age / parts_of_an_age || both <= 0) {
      age += kept->sample.cpu_time;
      *++kept = *older;
      continue;
    }
    const uint64_t lot = static_cast<uint64_t>(older->time + both) * 0x9e3779b97f4a7c15 >> 16;
    if (static_cast<int64_t>(lot) % both < older->sample.cpu_time) *kept = *older;
    kept->sample.cpu_time = both;
  }
  entries_.erase(entries_.begin(), std::next(kept).base());
  kept_ = entries_.size();
}

void SampleHistory::add_to(std::vector<StackTime>& list, int64_t begin, int64_t end,
                           int sign) const {
  const std::span inside(
      std::ranges::lower_bound(entries_, begin, {}, &Entry::time),
      std::ranges::lower_bound(entries_, std::max(begin, end), {}, &Entry::time));
  for (size_t i = 0; i < inside.size(); ++i) {
    const Sample& sample = inside[i].sample;
    const auto is_alike = [&](size_t other) {
      return other < inside.size() && inside[other].sample.function == sample.function;
    };
    list.push_back({sample.stack,
                    {sign * sample.cpu_time, sample.variance(is_alike(i - 1), is_alike(i + 1))}});
  }
}

}  // namespace weft
