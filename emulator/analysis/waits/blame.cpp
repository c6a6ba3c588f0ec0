#include "emulator/analysis/waits/blame.hpp"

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

}  // namespace

Blame::Blame(const Trace& trace)
    : trace_(trace),
      rows_(trace.own_threads.size()),
      levels_(*trace.workers),
      questions_(*trace.workers),
      answers_(*trace.workers) {}

// Two threads are also level where either has stopped waiting for the other. A wait for all is
// kept by communicator, which saves ranks times ranks of these.
void Blame::find_levels() {
  for (const Row& row : rows_) {
    for (const Item& item : row.items) {
      if (item.wait.partner != Step::no_thread)
        levels_.post(trace_.worker_of(item.wait.partner),
                     {item.wait.end, item.span.thread, item.wait.partner, item.wait.is_for_all()});
    }
  }
  for (const Level& level : levels_.deliver()) {
    Row& row = row_of(level.partner);
    level.is_for_all ? row.history.level_at(level.time) : row.levels_due.push_back(level);
  }
  for (Row& row : rows_) {
    if (!std::ranges::is_sorted(row.levels_due)) std::ranges::sort(row.levels_due);
    auto due = row.levels_due.begin();
    const auto take_levels_by = [&](int64_t time) {
      for (; due != row.levels_due.end() && due->time <= time; ++due) {
        int64_t& level = row.level_with[due->waiter];
        level = std::max(level, due->time);
      }
    };
    for (uint32_t index = 0; index < row.items.size(); ++index) {
      const Span& span = row.items[index].span;
      Wait& wait = row.items[index].wait;
      if (wait.partner == Step::no_thread) continue;
      take_levels_by(span.begin);
      if (const auto level = row.level_with.find(wait.partner);
          level != row.level_with.end() && level->second <= span.begin)
        wait.in_step_since = std::max(wait.in_step_since, level->second);
      wait.is_for_all() ? row.history.level_at(span.end)
                        : void(row.level_with[wait.partner] = wait.end);
      if (!trace_.owns(wait.partner))
        questions_.post(trace_.worker_of(wait.partner),
                        {span.thread, index, wait.partner, wait.in_step_since, span.end});
    }
    take_levels_by(never);
    row.levels_due.clear();
  }
}

bool Blame::reaches(uint32_t thread, int64_t time) {
  const Row& row = row_of(thread);
  return row.next == row.items.size() || row.items[row.next].span.begin >= time;
}

// Takes a thread's items up to a time, and first those of its partners that they need. False if
// that needs another worker's answer, or leads round in a circle.
bool Blame::catch_up(uint32_t thread, int64_t time) {
  const auto aim_for = [&](uint32_t goal, int64_t until) {
    goals_.emplace_back(goal, until);
    return std::exchange(row_of(goal).stuck_in_pass, pass_) != pass_;
  };
  goals_.clear();
  if (reaches(thread, time)) return true;
  if (!aim_for(thread, time)) return false;
  while (!goals_.empty()) {
    const auto [goal, until] = goals_.back();
    Row& row = row_of(goal);
    if (reaches(goal, until)) {
      row.stuck_in_pass = 0;
      goals_.pop_back();
      continue;
    }
    const Span& span = row.items[row.next].span;
    const Wait& wait = row.items[row.next].wait;
    if (wait.partner == Step::no_thread) {
      row.history.add({span.begin, span.end, {goal, span.activity, span.end - span.begin}, false});
      ++row.next;
      ++progress_;
    } else if (!trace_.owns(wait.partner)) {
      auto answer = answered_.extract(ItemKey{goal, row.next});
      if (answer.empty()) return false;
      take_wait(row, answer.mapped());
    } else if (reaches(wait.partner, span.end)) {
      describe(wait.partner, wait.in_step_since, span.end, conduct_);
      take_wait(row, conduct_);
    } else if (!aim_for(wait.partner, span.end)) {
      return false;
    }
  }
  return true;
}

void Blame::exchange_answers() {
  using enum Answer::Part;
  std::erase_if(open_questions_, [&](const Question& question) {
    if (!reaches(question.partner, question.end)) return false;
    describe(question.partner, question.begin, question.end, conduct_);
    const auto answer = [&](Answer::Part part, const Cause& cause) {
      answers_.post(trace_.worker_of(question.thread),
                    {question.thread, question.item, part, cause});
    };
    for (const Cause& cause : conduct_.busy) answer(busy, cause);
    for (const Cause& cause : conduct_.waited) answer(waited, cause);
    answer(conduct_.last ? last : none, {question.partner, conduct_.last.value_or(0), 0});
    ++progress_;
    return true;
  });
  for (const auto& [thread, item, part, cause] : answers_.deliver()) {
    Conduct& conduct = answered_[{thread, item}];
    if (part == busy) conduct.busy.push_back(cause);
    if (part == waited) conduct.waited.push_back(cause);
    if (part == last) conduct.last = cause.activity;
  }
}

void Blame::explain() {
  struct Status {
    int64_t end = never;  // Of the earliest wait that is left.
    uint32_t thread = 0;
    bool has_moved = false;
  };
  find_levels();
  std::ranges::copy(questions_.deliver(), std::back_inserter(open_questions_));
  for (;;) {
    ++pass_;
    progress_ = 0;
    Status own;
    for (const uint32_t thread : trace_.own_threads) catch_up(thread, never);
    for (const Row& row : rows_) {
      if (row.next == row.items.size() || row.items[row.next].span.end >= own.end) continue;
      own = {row.items[row.next].span.end, row.items[row.next].span.thread};
    }
    exchange_answers();
    own.has_moved = progress_ > 0;
    const std::vector<Status> all = trace_.workers->all(own);
    const Status earliest = std::ranges::min(all, {}, &Status::end);
    if (earliest.end == never) return;
    // Waits in a circle come only from wrong clocks. One of them goes without its partner's past.
    if (std::ranges::any_of(all, &Status::has_moved) || !trace_.owns(earliest.thread)) continue;
    Conduct unknown;
    take_wait(row_of(earliest.thread), unknown);
  }
}

void Blame::forget() {
  for (Row& row : rows_) {
    row.items.clear();
    row.next = 0;
    row.history.shorten();
  }
  open_questions_.clear();
  answered_.clear();
}

void Blame::describe(uint32_t thread, int64_t begin, int64_t end, Conduct& conduct) {
  const History& history = row_of(thread).history;
  conduct.busy.clear();
  conduct.waited.clear();
  history.visit(begin, end, [&](const Cause& cause, bool is_wait) {
    add_to(is_wait ? conduct.waited : conduct.busy, cause);
  });
  conduct.last = history.last_by(end);
}

void Blame::share_out(std::vector<Cause>& weights, int64_t time) {
  if (time == 0) return;
  const auto last = weights.begin() + std::min<ptrdiff_t>(std::ssize(weights), most_causes);
  std::ranges::partial_sort(weights, last, std::greater(), &Cause::time);
  weights.erase(last, weights.end());
  int64_t whole = 0;
  for (const Cause& weight : weights) whole += weight.time;
  for (const Cause& weight : weights) {
    const int64_t share = scaled(time, weight.time, whole);
    if (share > 0) add_to(causes_, {weight.thread, weight.activity, share});
    time -= share;
    whole -= weight.time;
  }
}

// Explains the row's next item.
void Blame::take_wait(Row& row, Conduct& partner) {
  Item& item = row.items[row.next++];
  const Span& span = item.span;
  auto &excess = partner.busy, &waited = partner.waited;
  int64_t busier_by = 0;
  for (const Cause& cause : excess) busier_by += cause.time;
  row.history.visit(item.wait.in_step_since, span.begin, [&](const Cause& cause, bool is_wait) {
    // What both have waited for does not set them apart.
    auto& theirs = is_wait ? waited : excess;
    const auto same = std::ranges::find_if(theirs, [&](const Cause& other) {
      return other.activity == cause.activity && (!is_wait || other.thread == cause.thread);
    });
    if (same != theirs.end()) same->time -= cause.time;
    busier_by -= is_wait ? 0 : cause.time;
  });
  for (auto* weights : {&excess, &waited})
    std::erase_if(*weights, [](const Cause& cause) { return cause.time <= 0; });
  // Only a history that has lost detail, or threads that began at different times, leave nothing.
  if (excess.empty() && waited.empty())
    excess.push_back({item.wait.partner, partner.last.value_or(span.activity), 1});

  const int64_t time = span.end - span.begin;
  const int64_t direct = waited.empty()   ? time
                         : excess.empty() ? 0
                                          : std::clamp<int64_t>(busier_by, 0, time);
  causes_.clear();
  share_out(excess, direct);
  share_out(waited, time - direct);
  item.first_entry = static_cast<uint32_t>(row.history.entries().size());
  item.entries = static_cast<uint32_t>(causes_.size());
  for (const Cause& cause : causes_) row.history.add({span.begin, span.end, cause, true});
  ++progress_;
}

}  // namespace weft
