#include "emulator/analysis/steps/time_steps.hpp"

#include <absl/container/btree_map.h>

#include <cmath>

#include "emulator/analysis/steps/main_loop.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

using Role = MainLoop::Role;

// Some values from which a median is taken: all, or beyond that many a fair choice.
class Values {
 public:
  void add(int64_t value) {
    constexpr size_t most = 1 << 14;
    const uint64_t lot = ++count * 0x9e3779b97f4a7c15 >> 11;
    if (kept_.size() < most) return kept_.push_back(value);
    if (lot % count < most) kept_[lot % count] = value;
  }
  int64_t median() {
    if (kept_.empty()) return 0;
    std::ranges::nth_element(kept_, kept_.begin() + std::ssize(kept_) / 2);
    return kept_[kept_.size() / 2];
  }
  int64_t median_distance_from(int64_t value) const {
    Values distances;
    for (const int64_t own : kept_) distances.add(std::abs(own - value));
    return distances.median();
  }

  uint64_t count = 0;

 private:
  std::vector<int64_t> kept_;
};

// One turn of the loop, by its calls.
struct Turn {
  int64_t gap_begin, first_entry;  // The code before its first call.
  int64_t last_exit = 0, gap_end = 0;
  std::optional<uint32_t> occasion;
};

void visit_turns(const CallSequence& calls, const MainLoop& loop, int64_t begin, auto take) {
  Turn turn{};
  int64_t last_exit = begin, visits = 0;
  bool has_turn = false, was_marker = false;
  calls.visit([&](const CallSequence::Item& call) {
    const Role role = loop.roles[call.point];
    const bool is_visit = role == Role::marker && (!was_marker || loop.counts_repeats);
    was_marker = role == Role::marker;
    const bool is_whole = has_turn && visits == loop.visits_a_step;
    if (is_whole && turn.gap_end == 0 &&
        (role == Role::outside || role == Role::before || is_visit))
      turn.gap_end = call.entry;
    if (role == Role::outside && visits == 0) has_turn = false;
    if ((role == Role::before || is_visit) && (!has_turn || is_whole)) {
      if (is_whole) take(turn);
      turn = Turn{last_exit, call.entry};
      has_turn = true;
      visits = 0;
    }
    visits += is_visit ? 1 : 0;
    if (has_turn && turn.gap_end == 0) {
      turn.last_exit = call.exit;
      if (!turn.occasion && loop.is_occasional[call.point]) turn.occasion = call.point;
    }
    last_exit = call.exit;
    return true;
  });
  if (has_turn && visits == loop.visits_a_step) take(turn);
}

// The code between two turns belongs to the second, unless the loop plainly ends with such code.
class Division {
 public:
  Division(const CallSequence& calls, const MainLoop& loop, int64_t begin, int64_t end)
      : calls_(calls), loop_(loop), begin_(begin) {
    Values gaps;
    int64_t lead_in = -1, lead_out = 0;
    visit_turns(calls, loop, begin, [&](const Turn& turn) {
      if (lead_in >= 0) gaps.add(turn.first_entry - turn.gap_begin);
      if (lead_in < 0) lead_in = turn.first_entry - turn.gap_begin;
      lead_out = (turn.gap_end > 0 ? turn.gap_end : end) - turn.last_exit;
      ++count;
    });
    gap_ = std::max<int64_t>(gaps.median(), 1);
    const auto distance = [&](int64_t gap) { return std::abs(std::log(ratio(gap + 1, gap_))); };
    computes_first_ =
        lead_out < gap_ / 2 || (lead_in >= gap_ / 2 && distance(lead_in) <= distance(lead_out));
    // What is far longer than the usual gap holds the start-up or the shut-down too.
    edge_ = computes_first_ ? lead_in : lead_out;
    if (edge_ > 2 * gap_) edge_ = gap_;
  }

  // Gives `take` each step's index, beginning, end and occasion.
  void visit(auto take) const {
    int64_t index = 0;
    std::optional<Turn> last;
    const auto give = [&](int64_t end) {
      const int64_t begin = !computes_first_ ? last->first_entry
                            : index == 0     ? last->first_entry - edge_
                                             : last->gap_begin;
      take(index++, begin, end, last->occasion);
    };
    visit_turns(calls_, loop_, begin_, [&](const Turn& turn) {
      if (last) give(computes_first_ ? turn.gap_begin : turn.first_entry);
      last = turn;
    });
    if (last) give(last->last_exit + (computes_first_ ? 0 : edge_));
  }

  int64_t count = 0;

 private:
  const CallSequence& calls_;
  const MainLoop& loop_;
  int64_t begin_, gap_ = 0, edge_ = 0;
  bool computes_first_ = true;
};

// Returns the time above which a step is an outlier.
int64_t add_medians(const CallSequence& calls, const Division& division, TimeSteps::Sums& sums) {
  constexpr size_t max_kinds = 16;
  Values all, early, late;
  absl::btree_map<uint32_t, Values> kinds;
  TimeSteps::Figures& figures = sums.figures;
  constexpr int64_t max_batches = 10;
  sums.batches.resize(std::min(division.count, max_batches));
  division.visit([&](int64_t index, int64_t begin, int64_t end, std::optional<uint32_t> occasion) {
    if (index == 0) figures.begin = begin;
    figures.end = end;
    all.add(end - begin);
    sums.batches[index * std::ssize(sums.batches) / division.count] += end - begin;
    if (4 * index < division.count) early.add(end - begin);
    if (4 * (division.count - 1 - index) < division.count) late.add(end - begin);
    if (occasion && (kinds.size() < max_kinds || kinds.contains(*occasion)))
      kinds[*occasion].add(end - begin);
  });
  figures.count = division.count;
  figures.median = all.median();
  figures.early_median = early.median();
  figures.late_median = late.median();
  for (auto& [point, times] : kinds)
    sums.kinds.push_back({calls.points[point], static_cast<int64_t>(times.count), times.median()});
  std::ranges::stable_sort(sums.kinds, std::greater(), &TimeSteps::Kind::count);
  constexpr int64_t least_excess = 50'000, deviations = 8;
  return figures.median + std::max({figures.median / 2, least_excess,
                                    deviations * all.median_distance_from(figures.median)});
}

void add_outliers(const Division& division, int64_t limit, TimeSteps::Sums& sums) {
  constexpr size_t max_outliers = 1000;
  const auto keep_longest = [&] {
    std::ranges::stable_sort(sums.outliers, std::greater(), &TimeSteps::Outlier::time);
    sums.outliers.resize(std::min(sums.outliers.size(), max_outliers));
  };
  division.visit(
      [&](int64_t index, int64_t begin, int64_t end, std::optional<uint32_t> /*occasion*/) {
        if (end - begin <= limit) return;
        ++sums.figures.outlier_count;
        sums.figures.outlier_time += end - begin;
        sums.outliers.push_back({index, begin, end - begin});
        if (sums.outliers.size() == 2 * max_outliers) keep_longest();
      });
  keep_longest();
}

// Code that ends at one call counts as one, since an unusual step often comes to it another way.
void explain_outliers(const SpanLog& spans, const Outline& outline, TimeSteps::Sums& sums) {
  struct Part {
    int64_t time = 0;
    Span longest{};
  };
  using Key = std::tuple<Activity::Kind, uint64_t, LabelId, bool>;
  std::vector<TimeSteps::Outlier*> in_order;
  for (TimeSteps::Outlier& outlier : sums.outliers) in_order.push_back(&outlier);
  std::ranges::sort(in_order, {}, &TimeSteps::Outlier::begin);
  std::vector<absl::btree_map<Key, Part>> parts(in_order.size());
  std::vector<std::array<int64_t, 2>> usual(outline.activities.all().size());
  const auto key_of = [&](ActivityId id, bool waits) {
    return Key{outline[id].kind, outline[id].to.key(), outline[id].region, waits};
  };
  size_t next = 0;
  spans.read_forwards([&](const Span& span) {
    const int64_t length =
        std::min(span.end, sums.figures.end) - std::max(span.begin, sums.figures.begin);
    const bool waits = span.partner != no_thread;
    while (next < in_order.size() && in_order[next]->begin + in_order[next]->time <= span.begin)
      ++next;
    if (length <= 0) return true;
    if (next == in_order.size() || span.end <= in_order[next]->begin) {
      usual[span.activity][waits ? 1 : 0] += length;
      return true;
    }
    Part& part = parts[next][key_of(span.activity, waits)];
    part.time += length;
    if (length > part.longest.end - part.longest.begin) part.longest = span;
    return true;
  });
  absl::flat_hash_map<Key, int64_t> usual_times;
  const int64_t others = std::max<int64_t>(sums.figures.count - std::ssize(in_order), 1);
  for (uint32_t id = 0; id < usual.size(); ++id) {
    for (const bool waits : {false, true})
      usual_times[key_of(ActivityId{id}, waits)] += usual[id][waits ? 1 : 0];
  }
  for (size_t i = 0; i < in_order.size(); ++i) {
    TimeSteps::Outlier& outlier = *in_order[i];
    for (const auto& [key, part] : parts[i]) {
      if (const int64_t excess = part.time - usual_times[key] / others; excess > outlier.excess)
        outlier = {outlier.index,         outlier.begin, outlier.time,
                   part.longest.activity, excess,        part.longest.partner};
    }
  }
}

}  // namespace

TimeSteps::TimeSteps(const Trace& trace, const Selection& selection, const Outline& outline)
    : trace_(trace), selection_(selection), outline_(outline) {
  for (const ProcessId process : trace.processes.ids()) {
    const Rank rank = trace.processes[process].world_rank;
    if (rank >= 0 && selection.has_rank(rank) &&
        (process_ == no_process || rank < trace.processes[process_].world_rank))
      process_ = process;
  }
}

void TimeSteps::span(const Span& span, const Wait& /*wait*/) {
  if (process_ != no_process && span.thread == outline_.bounds.main_thread(process_) &&
      selection_.overlap(span.begin, span.end) > 0)
    spans_.add(span);
}

// A loop is not the main one if it takes a small part of the run, or its usual steps next to none.
void TimeSteps::divide(const TakeStep& take_step) {
  const CallSequence calls(spans_, outline_);
  const std::optional<MainLoop> loop = find_main_loop(calls, outline_);
  if (!loop) return;
  const auto [begin, end] = outline_.bounds.within(selection_);
  const Division division(calls, *loop, begin, end);
  sums.figures = {trace_.processes[process_].world_rank, calls.points[loop->first_marker]};
  const int64_t limit = add_medians(calls, division, sums);
  if (sums.figures.end - sums.figures.begin < (end - begin) / 20 ||
      sums.figures.count * sums.figures.median < (end - begin) / 200) {
    sums = {};
    return;
  }
  if (take_step) {
    division.visit([&](int64_t index, int64_t from, int64_t to, std::optional<uint32_t>) {
      take_step(outline_.bounds.main_thread(process_), index, from, to);
    });
  }
  add_outliers(division, limit, sums);
  if (!sums.outliers.empty()) explain_outliers(spans_, outline_, sums);
}

}  // namespace weft
