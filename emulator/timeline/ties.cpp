#include "emulator/timeline/ties.hpp"

#include <deque>

namespace weft {
namespace {

using Kind = Step::Kind;
using TieKey = std::tuple<Kind, mpi::CommId, uint64_t>;

std::optional<TieKey> begun_by(const Step& step) {
  if (step.kind == Kind::join) return TieKey{Kind::join, step.comm, step.id};
  if ((step.kind == Kind::send || step.kind == Kind::post) && step.id != 0)
    return TieKey{step.kind, 0, step.id};
  return std::nullopt;
}

std::optional<TieKey> needed_by(const Step& step) {
  if (step.kind == Kind::joined) return TieKey{Kind::join, step.comm, step.id};
  if (step.kind == Kind::received || step.kind == Kind::probed)
    return TieKey{Kind::send, 0, step.id};
  if (step.kind == Kind::sent) return TieKey{Kind::post, 0, step.id};
  return std::nullopt;
}

void order_instant(std::span<Step> steps) {
  const auto needs_this_instant = [](const Step& step) {
    const int64_t start = std::max(step.start.time, step.last.time);
    return needed_by(step) && (start == step.time || start < 0);
  };
  if (std::ranges::none_of(steps, needs_this_instant)) return;
  struct Start {
    int to_come = 0;
    std::vector<uint32_t> waiters;
  };
  std::map<TieKey, Start> starts;
  for (const Step& step : steps) {
    if (const auto key = begun_by(step)) ++starts[*key].to_come;
  }
  if (starts.empty()) return;
  std::map<uint32_t, std::deque<Step>> left;
  std::deque<uint32_t> ready;
  for (const Step& step : steps) left[step.thread].push_back(step);
  for (const auto& entry : left) ready.push_back(entry.first);

  for (auto out = steps.begin(); !left.empty();) {
    // Not all that may wait does, as an eager send shows. Then the first such step goes ahead.
    bool is_forced = ready.empty();
    if (is_forced) {
      const auto sender = std::ranges::find(
          left, Kind::sent, [](const auto& entry) { return entry.second.front().kind; });
      ready.push_back((sender != left.end() ? sender : left.begin())->first);
    }
    const auto thread = left.find(ready.front());
    ready.pop_front();
    if (thread == left.end()) continue;
    for (std::deque<Step>& own = thread->second; !own.empty(); own.pop_front(), is_forced = false) {
      if (const auto key = needed_by(own.front()); key && !is_forced && starts[*key].to_come > 0) {
        starts[*key].waiters.push_back(thread->first);
        break;
      }
      if (const auto key = begun_by(own.front()); key && --starts[*key].to_come == 0)
        std::ranges::copy(starts[*key].waiters, std::back_inserter(ready));
      *out++ = own.front();
    }
    if (thread->second.empty()) left.erase(thread);
  }
}

}  // namespace

void order_ties(std::span<Step> steps) {
  for (size_t first = 0, end = 0; first < steps.size(); first = end) {
    bool is_shared = false;
    for (; end < steps.size() && steps[end].time == steps[first].time; ++end)
      is_shared = is_shared || steps[end].thread != steps[first].thread;
    if (is_shared) [[unlikely]]
      order_instant(steps.subspan(first, end - first));
  }
}

}  // namespace weft
