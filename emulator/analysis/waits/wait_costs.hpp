// Sums waiting time by who waited where, and by who caused it.
#pragma once

#include "emulator/analysis/waits/blame.hpp"
#include "emulator/timeline/listener.hpp"
#include "emulator/timeline/outline.hpp"
#include "emulator/trace/selection.hpp"

namespace weft {

class WaitCosts : public Listener {
 public:
  struct Key {
    mpi::WaitKind kind;
    Rank rank;
    ActivityId call;
    Rank cause_rank;
    ActivityId cause;
    auto operator<=>(const Key&) const = default;
    template <class State>
    friend State AbslHashValue(State state, const Key& k) {
      return State::combine(std::move(state), uint64_t{k.call} << 32 | k.cause,
                            static_cast<uint64_t>(k.rank) << 36 ^
                                static_cast<uint64_t>(k.cause_rank) << 5 ^
                                static_cast<uint8_t>(k.kind));
    }
  };
  struct Cost {
    int64_t time = 0;
    int64_t of_others = 0;  // From dropped rows that differed only in the cause and the region.
    int64_t count = 0;      // A wait with several causes on one rank counts for the first of them.
    // Of the instance with the largest share.
    int64_t largest = 0, begin = 0, end = 0;
    Rank partner_rank{};
  };
  using Rows = absl::flat_hash_map<Key, Cost>;

  // How much longer a late rank was in each stack than those that waited for it, by that rank and
  // the activity that made it late. The stack `waiting` has the waiting itself, and for its
  // variance what samples of that much time would have.
  using Excesses = absl::flat_hash_map<std::tuple<Rank, ActivityId, StackId>, SampledTime>;
  static constexpr auto waiting = StackId{UINT32_MAX};

  struct Sums {
    // Both by the process that waits.
    Table<ProcessId, Rows> rows;
    Table<ProcessId, Excesses> excesses;
    // These two stay exact when rows are dropped.
    std::array<int64_t, mpi::wait_kinds.size()> by_kind{};
    absl::flat_hash_map<std::pair<ActivityId, Rank>, int64_t> by_cause;

    void merge(Sums& next);
    void serialize(auto& archive) { archive(rows, excesses, by_kind, by_cause); }
  } sums;

  WaitCosts(const Trace& trace, const Share& share, const Selection& selection,
            const Outline& outline);

  void span(const Span& span, const Wait& wait) override {
    batches_[outline_.slot].add(span, wait);
  }
  void sample(At at, int64_t time, const Sample& sample) override {
    batches_[outline_.slot].samples.emplace_back(at.thread, time, sample);
  }
  void settle(Workers& workers) override;
  void follow_up(uint32_t slot, Workers& workers) override;
  void finish(Workers& workers) override;

  // If it is set, it is part of each follow-up, while the blame has that batch's causes.
  std::function<void(uint32_t slot, const Blame&, std::span<const Activity>, Workers&)> explained;

 private:
  struct Batch : Blame::Batch {
    std::vector<Activity> new_activities;
  };

  void add(const Blame::Item& item);
  void add(const Span& span, const Blame::Delay& delay);
  void drop_smaller_half(Rows& rows) const;

  const Trace& trace_;
  const Share& share_;
  const Selection& selection_;
  const Outline& outline_;
  std::array<Batch, Outline::max_slots> batches_;
  size_t activities_passed_on_ = 0;
  // The rest is the follow-up's.
  std::vector<Activity> activities_;
  std::unique_ptr<Blame> blame_;  // Until the end, so that the replays can have its memory.
  size_t max_rows_;               // Pairs of ranks times pairs of sites could fill any memory.
};

}  // namespace weft
