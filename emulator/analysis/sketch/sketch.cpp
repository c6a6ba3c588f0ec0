#include "emulator/analysis/sketch/sketch.hpp"

namespace weft {

void Sketch::merge(Sketch& next) {
  rows.merge(next.rows);
  unended_calls.merge(next.unended_calls);
  extras.merge(next.extras);
  arrows.merge(next.arrows);
}

std::vector<bool> threads_in_picture(const Trace& trace, const Selection& window) {
  std::vector<bool> is_shown = window.threads_of(trace);
  for (const ThreadId thread : trace.threads.ids())
    is_shown[thread] = is_shown[thread] && trace.rank_of(thread) >= 0;
  return is_shown;
}

Sketcher::Sketcher(const Trace& trace, const Share& share, const Selection& window,
                   const Outline& outline, PictureBudget budget)
    : sums{Table<ThreadId, SketchRow>(share.threads),
           Table<ThreadId, Sketch::UnendedCall>(share.threads), Extras(budget.extras()),
           Arrows(budget.arrows())},
      trace_(trace),
      share_(share),
      window_(window),
      outline_(outline),
      budget_(budget),
      is_shown_(threads_in_picture(trace, window)),
      shown_count_(std::ranges::count(is_shown_, true)),
      calls_(share.threads),
      extras_(budget.extras()) {}

void Sketcher::stay_ends(At at, int64_t time) {
  EndedStay& stay = batches_[outline_.slot].stays.emplace_back();
  stay = {at.thread, at.stay.begin, time, calls_[at.thread].envelope};
  stay.envelope.has_polled = at.stay.has_polled;
}

void Sketcher::call_ends(At at, const Call& call) {
  CallEnvelope& envelope = calls_[at.thread].envelope;
  if (call.is_unfinished && call.exit <= window_.to)
    sums.unended_calls[at.thread] = {call.point, envelope};
  if (call.file != no_file) add_extra(at, Extras::Kind::file, call.file, call.entry, call.exit);
  if (at.calls.size() == 1) envelope = {};
}

void Sketcher::note_envelope(At at, uint64_t id, const CallEnvelope& envelope, bool ends) {
  OpenCall& call = calls_[at.thread];
  if (call.envelope.kind == CallEnvelope::Kind::none) {
    call = {envelope, id};
  } else if (ends && id != call.id) {
    ++call.envelope.more;
  }
}

void Sketcher::note_transfer(At at, const Transfer& transfer, bool ends) {
  const Message& message = transfer.message;
  const bool has_peer = transfer.peer() != no_thread;
  if (has_peer && (is_shown_[at.thread] || is_shown_[transfer.peer()]))
    sums.arrows.note(transfer, ends, window_);
  if (transfer.is_detached) return;
  note_envelope(at, message.id,
                {.kind = transfer.sends() ? CallEnvelope::Kind::send : CallEnvelope::Kind::receive,
                 .has_peer = has_peer,
                 .hop = has_peer ? trace_.rank_of(transfer.peer()) - trace_.rank_of(at.thread) : 0,
                 .tag = message.tag,
                 .comm = message.comm,
                 .bytes = message.bytes},
                ends);
}

void Sketcher::note_collective(At at, const Collective& part, bool ends) {
  note_envelope(at, part.id,
                {.kind = CallEnvelope::Kind::collective, .comm = part.comm, .bytes = part.bytes()},
                ends);
}

void Sketcher::transfer_starts(At at, int64_t /*time*/, const Transfer& transfer) {
  note_transfer(at, transfer, false);
}

void Sketcher::transfer_ends(At at, int64_t /*time*/, const Transfer& transfer) {
  note_transfer(at, transfer, true);
}

void Sketcher::collective_starts(At at, int64_t /*time*/, const Collective& part) {
  note_collective(at, part, false);
}

void Sketcher::collective_ends(At at, int64_t /*time*/, const Collective& part) {
  note_collective(at, part, true);
}

void Sketcher::add_extra(At at, Extras::Kind kind, uint32_t id, int64_t begin, int64_t end) {
  if (is_shown_[at.thread] && end > this->begin())
    new_extras_.push_back({kind, id, {begin, end - begin, 0, at.thread}});
}

void Sketcher::region_ends(At at, int64_t time, const Region& region) {
  add_extra(at, Extras::Kind::region, region.label, region.begin, time);
}

void Sketcher::thread_ends(At at, int64_t time) {
  for (const Region& region : at.regions) region_ends(at, time, region);
}

void Sketcher::parallel_ends(At at, int64_t time, const Parallel& region) {
  add_extra(at, Extras::Kind::parallel, region.site, region.begin, time);
}

void Sketcher::file_call_ends(At at, int64_t time, const FileCall& call) {
  add_extra(at, Extras::Kind::file, call.file, call.entry, time);
}

void Sketcher::sample(At at, int64_t time, const Sample& sample) {
  if (time >= begin() && time < outline_.bounds.end_of(at.thread))
    add_extra(at, Extras::Kind::sample, sample.stack, time, time + sample.cpu_time);
}

// While some rank has not come to its end, all of a batch lies before the picture's.
void Sketcher::settle(Workers& workers) {
  batches_[outline_.slot].begin = begin();
  if (!workers.any(!new_extras_.empty())) return;
  int64_t end = 0;
  for (const ThreadId thread : share_.threads) {
    if (trace_.rank_of(thread) >= 0) end = std::max(end, outline_.bounds.end_of(thread));
  }
  end = std::min(workers.most(end), window_.to);
  for (const auto& [kind, id, instance] : new_extras_) {
    if (instance.begin < end) extras_.add(kind, id, instance);
  }
  new_extras_.clear();
}

void Sketcher::finish(Workers& /*workers*/) {
  sums.extras.merge(extras_);
  extras_ = Extras();
  batches_ = {};
}

void Sketcher::add_step(ThreadId thread, int64_t index, int64_t begin, int64_t end) {
  sums.extras.add(Extras::Kind::step, 0, {begin, end - begin, index, thread});
}

void Sketcher::add_spans(uint32_t slot, const Blame& blame, std::span<const Activity> activities,
                         Workers& workers) {
  std::vector<EndedStay>& stays = batches_[slot].stays;
  if (!std::ranges::is_sorted(stays, {}, &EndedStay::thread))
    std::ranges::stable_sort(stays, {}, &EndedStay::thread);
  for (auto first = stays.begin(); const ThreadId thread : share_.threads) {
    const auto last = std::find_if(first, stays.end(),
                                   [&](const EndedStay& stay) { return stay.thread != thread; });
    if (is_shown_[thread]) add_items(thread, blame, {first, last}, activities);
    first = last;
  }
  stays.clear();
  fit_budget(batches_[slot].begin, workers);
}

// A stay's spans all come in one batch: first its waits, and then the rest.
void Sketcher::add_items(ThreadId thread, const Blame& blame, std::span<const EndedStay> stays,
                         std::span<const Activity> activities) {
  const std::span<const Blame::Item> spans = blame.items_of(thread);
  const Coarsening how{grain_, window_, sums.extras};
  for (size_t i = 0; i < spans.size();) {
    const Span& first = spans[i].span;
    while (!stays.empty() && stays[0].end <= first.begin) stays = stays.subspan(1);
    const bool is_in_stay = !stays.empty() && stays[0].begin <= first.begin;
    SketchItem item{first.begin, first.begin, 0, first.activity, activities[first.activity].kind};
    if (is_in_stay) item.envelope = stays[0].envelope;
    const Blame::Item* longest_wait = nullptr;
    for (bool goes_on = true; goes_on;) {
      const Blame::Item& part = spans[i++];
      const int64_t length = part.span.end - part.span.begin;
      const bool waits = part.span.state == State::blocked || part.span.partner != no_thread;
      item.end = part.span.end;
      item.blocked += waits ? length : 0;
      if (part.wait.partner != no_thread &&
          (longest_wait == nullptr || length > longest_wait->span.end - longest_wait->span.begin))
        longest_wait = &part;
      goes_on = waits && !(is_in_stay && item.end >= stays[0].end) && i < spans.size() &&
                spans[i].span.activity == item.activity && spans[i].span.begin == item.end;
    }
    if (item.end <= window_.from || item.begin >= window_.to) continue;
    if (longest_wait != nullptr && item.end - item.begin >= grain_)
      describe_wait(blame, *longest_wait, item);
    latest_ = std::max(latest_, item.end);
    sums.rows[thread].add(thread, item, how);
  }
}

void Sketcher::describe_wait(const Blame& blame, const Blame::Item& wait, SketchItem& item) const {
  const Rank own = trace_.rank_of(wait.span.thread);
  item.has_wait = true;
  item.wait_kind = wait.wait.kind;
  item.partner_hop = trace_.rank_of(wait.wait.partner) - own;
  const auto causes = blame.causes_of(wait);
  const auto largest = std::ranges::max_element(causes, {}, &History::Entry::time);
  if (largest == causes.end()) return;
  item.has_cause = true;
  item.cause_hop = trace_.rank_of(largest->thread) - own;
  item.cause = largest->cause().activity;
  item.cause_time = largest->time;
}

// The grain is never above the picture's, since the run is at least as long as it has been so far.
void Sketcher::fit_budget(int64_t begin, Workers& workers) {
  if (sums.is_whole) {
    size_t items = 0;
    for (const SketchRow& row : sums.rows) items += row.size();
    sums.is_whole = workers.sum(items) <= budget_.items;
    if (sums.is_whole) return;
  }
  grain_ = budget_.grain(std::min(workers.most(latest_), window_.to) - begin, shown_count_);
  if (grain_ < 3 * grain_of_all_) return;
  grain_of_all_ = grain_;
  for (const ThreadId thread : share_.threads)
    sums.rows[thread] = sums.rows[thread].coarsened(thread, {grain_, window_, sums.extras});
}

}  // namespace weft
