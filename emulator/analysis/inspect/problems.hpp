// Collects what is wrong with a job. What repeats at the same calls is one problem with a count.
#pragma once

#include <absl/container/btree_set.h>

#include <deque>

#include "emulator/analysis/inspect/snapshot.hpp"
#include "emulator/analysis/inspect/wording.hpp"

namespace weft {

// In the order of an answer: causes come before their effects.
#define WEFT_PROBLEM_KINDS(ROW) \
  ROW(failed_call)              \
  ROW(invalid_argument)         \
  ROW(outside_epoch)            \
  ROW(mismatched_collective)    \
  ROW(size_mismatch)            \
  ROW(type_mismatch)            \
  ROW(operator_mismatch)        \
  ROW(deadlock)                 \
  ROW(possible_deadlock)        \
  ROW(near_miss)                \
  ROW(waits_for_finished)       \
  ROW(died_first)               \
  ROW(absent_from_collective)   \
  ROW(relies_on_buffering)      \
  ROW(unreceived_message)       \
  ROW(unfinished_request)       \
  ROW(thread_level)             \
  ROW(leak)

#define WEFT_ROW(name) name,
enum class ProblemKind : uint8_t { WEFT_PROBLEM_KINDS(WEFT_ROW) };
#undef WEFT_ROW

class Problems {
 public:
  explicit Problems(const Wording& wording) : wording_(wording) {}

  struct Case {
    ProblemKind kind;
    bool is_error = true;
    std::vector<mpi::Call> calls;
    std::vector<int32_t> ranks;  // If they are not those of the calls.
    uint64_t variant = 0;        // Tells apart the faults that the same calls can have.
    uint64_t count = 1;
    bool can_stop_job = true;  // Inspect shows only these.
  };
  // Sites have their names only at the end of a pass, so that is when the first case gets words.
  using Words = std::function<std::string()>;
  void add(const Case& found, Words words);
  // For a trace that lacks calls, which may be what seems to be missing.
  void doubt_all_but_failures();

  enum class Audience : uint8_t { inspect, check };
  std::vector<Problem> list(Audience audience) const;

 private:
  using Place = std::pair<mpi::Function, SiteId>;
  struct Entry {
    Case first;
    Words words;
    uint64_t cases = 0;
    absl::btree_set<int32_t> ranks;
    std::vector<Place> places;  // In the order of the calls.
    std::map<Place, absl::btree_set<int32_t>> ranks_at;
  };

  Problem problem_of(const Entry& entry) const;

  const Wording& wording_;
  std::deque<Entry> entries_;
  absl::flat_hash_map<std::tuple<ProblemKind, uint64_t, std::vector<Place>>, Entry*> by_calls_;
};

}  // namespace weft
