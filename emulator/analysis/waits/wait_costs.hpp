// Sums waiting time by who waited where, and by who caused it.
#pragma once

#include "emulator/timeline/spans.hpp"

namespace weft {

class WaitCosts {
 public:
  struct Key {
    WaitKind kind;
    int32_t rank;
    ActivityId call;
    int32_t cause_rank;
    ActivityId cause;
    auto operator<=>(const Key&) const = default;
    template <class State>
    friend State AbslHashValue(State state, const Key& k) {
      return State::combine(std::move(state), uint64_t{k.call} << 32 | k.cause,
                            static_cast<uint64_t>(k.rank) << 36 ^
                                static_cast<uint64_t>(k.cause_rank) << 4 ^
                                static_cast<uint8_t>(k.kind));
    }
  };
  struct Cost {
    int64_t time = 0, count = 0;
    // Of the instance with the largest share.
    int64_t largest = 0, begin = 0, end = 0;
    int32_t partner_rank = 0;
  };

  using Rows = absl::flat_hash_map<Key, Cost>;

  // Pairs of ranks times pairs of sites could fill any memory.
  explicit WaitCosts(size_t processes)
      : rows(processes), most_rows_(std::max<size_t>(400'000 / processes, 100)) {}

  void add(uint32_t process, const Key& key, int64_t time, const Span& span, int32_t partner_rank) {
    by_kind[static_cast<size_t>(key.kind)] += time;
    by_cause[{key.cause, key.cause_rank}] += time;
    Cost& cost = rows[process][key];
    cost.time += time;
    ++cost.count;
    if (time > cost.largest)
      cost = {cost.time, cost.count, time, span.begin, span.end, partner_rank};
    if (rows[process].size() == most_rows_) [[unlikely]]
      drop_smallest(rows[process]);
  }

  std::vector<Rows> rows;  // By the process that waits.
  // These two stay exact when rows are dropped.
  std::array<int64_t, wait_kinds.size()> by_kind{};
  absl::flat_hash_map<std::pair<ActivityId, int32_t>, int64_t> by_cause;

 private:
  static void drop_smallest(Rows& own) {
    std::vector<std::pair<int64_t, Key>> order;
    for (const auto& [key, cost] : own) order.emplace_back(cost.time, key);
    std::ranges::nth_element(order, order.begin() + std::ssize(order) / 2);
    for (const auto& [time, key] : std::span(order).first(order.size() / 2)) own.erase(key);
  }

  size_t most_rows_;
};

}  // namespace weft
