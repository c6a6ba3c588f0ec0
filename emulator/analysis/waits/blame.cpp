#include "emulator/analysis/waits/blame.hpp"

#include <algorithm>
#include <numeric>

namespace weft {
namespace {

// A wait names at most this many causes of its own, and hands on as many.
constexpr size_t max_causes = 4;

void add_to(std::vector<Cause>& causes, const Cause& more) {
  const auto same = std::ranges::find_if(causes, [&](const Cause& cause) {
    return cause.activity == more.activity && cause.thread == more.thread;
  });
  if (same == causes.end()) return causes.push_back(more);
  same->time += more.time;
}

}  // namespace

void Blame::deal_out(Batch& batch) {
  const auto thread_of = [](const Item& item) { return item.span.thread; };
  std::vector<Item>& items = batch.items;
  if (!std::ranges::is_sorted(items, {}, thread_of)) std::ranges::stable_sort(items, {}, thread_of);
  for (auto first = items.begin(); first != items.end();) {
    const ThreadId thread = first->span.thread;
    const auto last = std::find_if(first, items.end(),
                                   [&](const Item& item) { return thread_of(item) != thread; });
    rows_[thread].items = {std::exchange(first, last), last};
  }
  for (const auto& [thread, time, sample] : batch.samples) rows_[thread].samples.add(time, sample);
}

// Two threads also synchronise where either has stopped waiting for the other. A wait for all is
// kept by communicator, which saves ranks times ranks of these.
void Blame::find_meetings(Workers& workers) {
  for (const Row& row : rows_) {
    for (const Item& item : row.items) {
      if (item.wait.partner != no_thread)
        meetings_.post(
            share_.worker_of(item.wait.partner),
            {item.wait.end, item.span.thread, item.wait.partner, item.wait.is_for_all()});
    }
  }
  for (const Meeting& meeting : meetings_.deliver(workers)) {
    Row& row = rows_[meeting.partner];
    if (meeting.is_for_all) {
      row.history.synchronised_at(meeting.time);
    } else {
      row.meetings_due.push_back(meeting);
    }
  }
  for (Row& row : rows_) {
    if (!std::ranges::is_sorted(row.meetings_due)) std::ranges::sort(row.meetings_due);
    auto due = row.meetings_due.begin();
    const auto take_meetings_by = [&](int64_t time) {
      for (; due != row.meetings_due.end() && due->time <= time; ++due) {
        int64_t& meeting = row.met_at[due->waiter];
        meeting = std::max(meeting, due->time);
      }
    };
    for (uint32_t index = 0; index < row.items.size(); ++index) {
      const Span& span = row.items[index].span;
      Wait& wait = row.items[index].wait;
      if (wait.partner == no_thread) continue;
      take_meetings_by(span.begin);
      if (const auto meeting = row.met_at.find(wait.partner);
          meeting != row.met_at.end() && meeting->second <= span.begin)
        wait.synchronised_at = std::max(wait.synchronised_at, meeting->second);
      if (wait.is_for_all()) {
        row.history.synchronised_at(span.end);
      } else {
        row.met_at[wait.partner] = wait.end;
      }
      if (!share_.owns(wait.partner))
        questions_.post(share_.worker_of(wait.partner),
                        {span.thread, index, wait.partner, wait.synchronised_at, span.end});
    }
    take_meetings_by(never);
    row.meetings_due.clear();
  }
}

bool Blame::reaches(ThreadId thread, int64_t time) {
  const Row& row = rows_[thread];
  return row.next == row.items.size() || row.items[row.next].span.begin >= time;
}

// Takes a thread's items up to a time, and first those of its partners that they need. False if
// that needs another worker's answer, or leads round in a circle.
bool Blame::catch_up(ThreadId thread, int64_t time) {
  const auto aim_for = [&](ThreadId goal, int64_t until) {
    goals_.emplace_back(goal, until);
    return std::exchange(rows_[goal].stuck_in_pass, pass_) != pass_;
  };
  goals_.clear();
  if (reaches(thread, time)) return true;
  if (!aim_for(thread, time)) return false;
  while (!goals_.empty()) {
    const auto [goal, until] = goals_.back();
    Row& row = rows_[goal];
    if (reaches(goal, until)) {
      row.stuck_in_pass = 0;
      goals_.pop_back();
      continue;
    }
    const Span& span = row.items[row.next].span;
    const Wait& wait = row.items[row.next].wait;
    if (wait.partner == no_thread) {
      row.history.add(span, {goal, span.activity, span.end - span.begin}, false);
      ++row.next;
      ++progress_;
    } else if (!share_.owns(wait.partner)) {
      auto answer = answered_.extract(ItemKey{goal, row.next});
      if (answer.empty()) return false;
      take_wait(row, answer.mapped());
    } else if (reaches(wait.partner, span.end)) {
      describe(wait.partner, wait.synchronised_at, span.end, conduct_);
      take_wait(row, conduct_);
    } else if (!aim_for(wait.partner, span.end)) {
      return false;
    }
  }
  return true;
}

void Blame::exchange_answers(Workers& workers) {
  using enum Answer::Part;
  std::erase_if(open_questions_, [&](const Question& question) {
    if (!reaches(question.partner, question.end)) return false;
    describe(question.partner, question.begin, question.end, conduct_);
    const auto answer = [&](Answer::Part part, const Cause& cause, const StackTime& sample = {}) {
      answers_.post(share_.worker_of(question.thread),
                    {question.thread, question.item, part, cause, sample});
    };
    for (const Cause& cause : conduct_.busy) answer(busy, cause);
    for (const Cause& cause : conduct_.waited) answer(waited, cause);
    for (const StackTime& sample : conduct_.samples) answer(sampled, {}, sample);
    answer(conduct_.last ? last : none,
           {question.partner, conduct_.last.value_or(ActivityId{}), 0});
    ++progress_;
    return true;
  });
  for (const auto& [thread, item, part, cause, sample] : answers_.deliver(workers)) {
    Conduct& conduct = answered_[{thread, item}];
    if (part == busy) conduct.busy.push_back(cause);
    if (part == waited) conduct.waited.push_back(cause);
    if (part == sampled) conduct.samples.push_back(sample);
    if (part == last) conduct.last = cause.activity;
  }
}

void Blame::explain(Batch& batch, Workers& workers) {
  struct Status {
    int64_t end = never;  // Of the earliest wait that is left.
    ThreadId thread{};
    bool has_moved = false;
  };
  deal_out(batch);
  find_meetings(workers);
  std::ranges::copy(questions_.deliver(workers), std::back_inserter(open_questions_));
  for (;;) {
    ++pass_;
    progress_ = 0;
    Status own;
    for (const ThreadId thread : share_.threads) catch_up(thread, never);
    for (const Row& row : rows_) {
      if (row.next == row.items.size() || row.items[row.next].span.end >= own.end) continue;
      own = {row.items[row.next].span.end, row.items[row.next].span.thread};
    }
    exchange_answers(workers);
    own.has_moved = progress_ > 0;
    const std::vector<Status> all = workers.all(own);
    const Status earliest = std::ranges::min(all, {}, &Status::end);
    if (earliest.end == never) return;
    // Waits in a circle come only from wrong clocks. One of them goes without its partner's past.
    if (std::ranges::any_of(all, &Status::has_moved) || !share_.owns(earliest.thread)) continue;
    Conduct unknown;
    take_wait(rows_[earliest.thread], unknown);
  }
}

void Blame::forget(Batch& batch, Workers& workers) {
  const int64_t needed_from = workers.least(batch.needed_from);
  batch.items.clear();
  batch.samples.clear();
  for (Row& row : rows_) {
    row.items = {};
    row.next = 0;
    row.history.shorten(needed_from);
    row.samples.shorten();
    row.delays.clear();
  }
  compared_.clear();
  open_questions_.clear();
  answered_.clear();
}

void Blame::describe(ThreadId thread, int64_t begin, int64_t end, Conduct& conduct) {
  const History& history = rows_[thread].history;
  conduct.busy.clear();
  conduct.waited.clear();
  history.visit(begin, end, [&](const Cause& cause, bool is_wait) {
    add_to(is_wait ? conduct.waited : conduct.busy, cause);
  });
  conduct.last = history.last_by(end);
  conduct.samples.clear();
  rows_[thread].samples.describe(begin, end, 1, conduct.samples);
}

void Blame::share_out(std::vector<Cause>& weights, int64_t time) {
  if (time == 0) return;
  const auto last = weights.begin() + std::min<ptrdiff_t>(std::ssize(weights), max_causes);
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

// Once the direct causes have been shared out, the largest first.
void Blame::compare_samples(Row& row, const Item& item, const Conduct& partner, int64_t time) {
  const auto first = static_cast<uint32_t>(compared_.size());
  compared_.insert(compared_.end(), partner.samples.begin(), partner.samples.end());
  row.samples.describe(item.wait.synchronised_at, item.span.begin, -1, compared_);
  row.delays.push_back({static_cast<uint32_t>(row.next - 1),
                        {item.wait.partner, causes_[0].activity, time},
                        first,
                        static_cast<uint32_t>(compared_.size() - first)});
}

// Explains the row's next item.
void Blame::take_wait(Row& row, Conduct& partner) {
  Item& item = row.items[row.next++];
  const Span& span = item.span;
  auto &excess = partner.busy, &waited = partner.waited;
  int64_t busier_by = 0;
  for (const Cause& cause : excess) busier_by += cause.time;
  row.history.visit(item.wait.synchronised_at, span.begin, [&](const Cause& cause, bool is_wait) {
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
  if (has_samples_ && !causes_.empty()) compare_samples(row, item, partner, direct);
  share_out(waited, time - direct);
  assert(std::transform_reduce(causes_.begin(), causes_.end(), int64_t{}, std::plus(),
                               std::mem_fn(&Cause::time)) == time);
  item.first_entry = static_cast<uint32_t>(row.history.entries().size());
  item.entries = static_cast<uint32_t>(causes_.size());
  for (const Cause& cause : causes_) row.history.add(span, cause, true);
  ++progress_;
}

}  // namespace weft
