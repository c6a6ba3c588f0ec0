#include "emulator/analysis/blame.hpp"

#include <algorithm>

namespace weft {
namespace {

// A wait names at most this many causes of its own, and hands on as many.
constexpr size_t most_causes = 4;

void add_to(std::vector<Cause>& causes, const Cause& more) {
  const auto same = std::ranges::find_if(causes, [&](const Cause& cause) {
    return cause.activity == more.activity && cause.thread == more.thread;
  });
  same != causes.end() ? void(same->time += more.time) : causes.push_back(more);
}

int64_t scaled(int64_t time, int64_t part, int64_t whole) {
  return static_cast<int64_t>(static_cast<double>(time) * static_cast<double>(part) /
                              static_cast<double>(whole));
}

}  // namespace

// Keeps the newest quarter as it is. Before that it keeps sums by cause, over ever longer times.
void Blame::shorten(History& history) {
  std::vector<Entry>& entries = history.entries;
  const int64_t now = entries.back().end;
  const auto old = std::span(entries).first(entries.size() * 3 / 4);
  absl::flat_hash_map<std::tuple<uint32_t, ActivityId, bool, int>, size_t> place_of;
  std::vector<Entry> merged;
  for (const Entry& entry : old) {
    const int age = entry.end <= history.level_at
                        ? -1
                        : std::bit_width(static_cast<uint64_t>(now - entry.end)) / 2;
    const auto [place, is_new] = place_of.try_emplace(
        {entry.cause.thread, entry.cause.activity, entry.is_wait, age}, merged.size());
    if (is_new) {
      merged.push_back(entry);
      continue;
    }
    Entry& sum = merged[place->second];
    sum.begin = std::min(sum.begin, entry.begin);
    sum.end = entry.end;
    sum.cause.time += entry.cause.time;
  }
  if (constexpr size_t most = longest_history / 4; merged.size() > most) {
    std::ranges::nth_element(merged, merged.begin() + most, std::greater(),
                             [&](const Entry& entry) {
                               return std::pair(entry.end > history.level_at, entry.cause.time);
                             });
    merged.resize(most);
  }
  std::ranges::stable_sort(merged, {}, &Entry::end);
  entries.erase(std::ranges::copy(merged, entries.begin()).out, entries.begin() + std::ssize(old));
}

void Blame::visit(uint32_t thread, int64_t begin, int64_t end, auto take) const {
  const std::vector<Entry>& entries = histories_[thread].entries;
  for (auto entry = entries.rbegin(); entry != entries.rend() && entry->end > begin; ++entry) {
    const int64_t inside = std::min(entry->end, end) - std::max(entry->begin, begin),
                  whole = entry->end - entry->begin;
    if (inside <= 0) continue;
    Cause cause = entry->cause;
    if (inside < whole) cause.time = scaled(cause.time, inside, whole);
    take(cause, entry->is_wait);
  }
}

void Blame::share_out(std::vector<Cause>& weights, int64_t time) {
  if (time == 0) return;
  const auto last = weights.begin() + std::min<ptrdiff_t>(std::ssize(weights), most_causes);
  std::ranges::partial_sort(weights, last, std::greater(), &Cause::time);
  weights.erase(last, weights.end());
  int64_t whole = 0;
  for (const Cause& weight : weights) whole += weight.time;
  for (const Cause& weight : weights) {
    const int64_t share = weight.time == whole ? time : scaled(time, weight.time, whole);
    if (share > 0) add_to(causes_, {weight.thread, weight.activity, share});
    time -= share;
    whole -= weight.time;
  }
}

std::span<const Cause> Blame::explain(const Span& span, const Wait& wait) {
  excess_.clear();
  waited_.clear();
  causes_.clear();
  int64_t busier_by = 0;
  visit(wait.partner, wait.in_step_since, span.end, [&](const Cause& cause, bool is_wait) {
    add_to(is_wait ? waited_ : excess_, cause);
    busier_by += is_wait ? 0 : cause.time;
  });
  visit(span.thread, wait.in_step_since, span.begin, [&](const Cause& cause, bool is_wait) {
    // What both have waited for does not set them apart.
    auto& theirs = is_wait ? waited_ : excess_;
    const auto same = std::ranges::find_if(theirs, [&](const Cause& other) {
      return other.activity == cause.activity && (!is_wait || other.thread == cause.thread);
    });
    if (same != theirs.end()) same->time -= cause.time;
    busier_by -= is_wait ? 0 : cause.time;
  });
  for (auto* weights : {&excess_, &waited_})
    std::erase_if(*weights, [](const Cause& cause) { return cause.time <= 0; });

  const int64_t time = span.end - span.begin;
  if (excess_.empty() && waited_.empty()) {
    // Only a history that has lost detail, or threads that began at different times, lead here.
    const std::vector<Entry>& entries = histories_[wait.partner].entries;
    const auto after = std::ranges::upper_bound(entries, span.end, {}, &Entry::end);
    excess_.push_back(
        {wait.partner, after != entries.begin() ? after[-1].cause.activity : span.activity, 1});
  }
  const int64_t direct = waited_.empty()   ? time
                         : excess_.empty() ? 0
                                           : std::clamp<int64_t>(busier_by, 0, time);
  share_out(excess_, direct);
  share_out(waited_, time - direct);

  for (const Cause& cause : causes_) add(span.thread, {span.begin, span.end, cause, true});
  if (wait.kind == WaitKind::wait_at_barrier || wait.kind == WaitKind::wait_at_nxn)
    histories_[span.thread].level_at = histories_[wait.partner].level_at = span.end;
  return causes_;
}

}  // namespace weft
