#include "emulator/timeline/ties.hpp"

#include <deque>

namespace weft {
namespace {

// What a step begins or needs: a send, a receive, or a member's part in an operation.
enum class Begun : uint8_t { send, receive, collective };
using TieKey = std::tuple<Begun, uint32_t, uint64_t>;

std::optional<TieKey> begun_by(const Step& step) {
  if (const auto* part = step.as<step::Joins>())
    return TieKey{Begun::collective, part->comm, part->id};
  const auto* transfer = step.as<step::Starts>();
  if (transfer == nullptr || transfer->message.id == 0) return std::nullopt;
  return TieKey{transfer->sends() ? Begun::send : Begun::receive, 0, transfer->message.id};
}

std::optional<TieKey> needed_by(const Step& step) {
  if (const auto* part = step.as<step::Joined>())
    return TieKey{Begun::collective, part->comm, part->id};
  if (const auto* transfer = step.as<step::Ends>())
    return TieKey{Begun::send, 0, transfer->message.id};
  if (const auto* sent = step.as<step::Sent>()) return TieKey{Begun::receive, 0, sent->id};
  return std::nullopt;
}

void order_instant(std::span<Step> steps) {
  struct Start {
    int to_come = 0;
    std::vector<ThreadId> waiters;
  };
  std::map<TieKey, Start> starts;
  for (const Step& step : steps) {
    if (const auto key = begun_by(step)) ++starts[*key].to_come;
  }
  if (std::ranges::none_of(steps, [&](const Step& step) {
        const auto key = needed_by(step);
        return key && starts.contains(*key);
      }))
    return;
  std::map<ThreadId, std::deque<Step>> left;
  std::deque<ThreadId> ready;
  for (const Step& step : steps) left[step.thread].push_back(step);
  for (const auto& entry : left) ready.push_back(entry.first);

  for (auto out = steps.begin(); !left.empty();) {
    // Not all that may wait does, as an eager send shows. Then the first such step goes ahead.
    bool is_forced = ready.empty();
    if (is_forced) {
      const auto sender = std::ranges::find_if(left, [](const auto& entry) {
        return std::holds_alternative<step::Sent>(entry.second.front().what);
      });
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
