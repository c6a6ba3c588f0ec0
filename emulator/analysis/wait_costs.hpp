// Sums waiting time by who waited where, and by who caused it.
#pragma once

#include "emulator/analysis/blame.hpp"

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

  void add(const Key& key, int64_t time, const Span& span, int32_t partner_rank) {
    by_kind[static_cast<size_t>(key.kind)] += time;
    by_cause[{key.cause, key.cause_rank}] += time;
    Cost& cost = rows[key];
    cost.time += time;
    ++cost.count;
    if (time > cost.largest)
      cost = {cost.time, cost.count, time, span.begin, span.end, partner_rank};
    if (rows.size() == most_rows) [[unlikely]]
      drop_smallest();
  }

  absl::flat_hash_map<Key, Cost> rows;
  // These two stay exact when rows are dropped.
  std::array<int64_t, wait_kinds.size()> by_kind{};
  absl::flat_hash_map<std::pair<ActivityId, int32_t>, int64_t> by_cause;

 private:
  // Pairs of ranks times pairs of sites could fill any memory.
  static constexpr size_t most_rows = 400'000;

  void drop_smallest() {
    std::vector<std::pair<int64_t, Key>> order;
    for (const auto& [key, cost] : rows) order.emplace_back(cost.time, key);
    std::ranges::nth_element(order, order.begin() + most_rows / 2);
    for (const auto& [time, key] : std::span(order).first(most_rows / 2)) rows.erase(key);
  }
};

}  // namespace weft
