#include "emulator/timeline/stays.hpp"

namespace weft {

// An interrupt or a lost CPU breaks a run of polls, but not the loop: a gap after a spin counts as
// polling if it ends at a poll of that spin.
bool Stays::enter(mpi::Call& call) {
  bool keeps_polling = false;
  if (loop_begin_ >= 0) {
    constexpr uint64_t shortest_spin = 8;
    constexpr int64_t time_slice = 20'000'000;
    const int64_t gap = call.entry - loop_end_;
    const bool resumes = failed_polls_ >= shortest_spin &&
                         gap <= std::min(loop_end_ - loop_begin_, time_slice) &&
                         std::ranges::count(loop_sites_, call.site) > 0;
    keeps_polling = mpi::spec_of(call.function).kind == mpi::Kind::poll &&
                    (next_gap_ == mpi::Gap::unknown ? resumes : next_gap_ == mpi::Gap::waiting);
    if (!keeps_polling) end_loop();
  }
  if (call.visibility == mpi::Visibility::paused) return keeps_polling;
  if (call.is_outermost && (!keeps_polling || entries_.empty())) {
    const int64_t absence = call.entry - last_exit_;
    entries_.push_back(
        {call.entry, absence, absence + (entries_.empty() ? 0 : entries_.back().outside)});
  }
  thread_ = call.thread;
  is_inside_ = true;
  call.arrival = entries_.back().begin;
  call.computed_for = static_cast<float>(entries_.back().absence);
  return keeps_polling;
}

void Stays::note_polls(const mpi::Polls& polls) {
  has_failed_ = true;
  next_gap_ = polls.next_gap;
  failed_polls_ += polls.count;
  if (std::ranges::count(loop_sites_, polls.site) == 0) loop_sites_.push_back(polls.site);
}

bool Stays::leave(const mpi::Call& call, int64_t time) {
  if (call.is_outermost) {
    last_exit_ = time;
    is_inside_ = false;
  }
  if (!has_failed_) {
    end_loop();
    return false;
  }
  has_failed_ = false;
  if (loop_begin_ < 0) loop_begin_ = call.entry;
  loop_end_ = time;
  return true;
}

void Stays::end_loop() {
  loop_begin_ = -1;
  failed_polls_ = 0;
  loop_sites_.clear();
}

Arrival Stays::return_for(int64_t ready, int64_t end) const {
  const auto first = std::ranges::upper_bound(entries_, ready, {}, &Entry::begin);
  if (first == entries_.end() || first->begin > end) return {};
  const int64_t outside_by_then = first->outside - std::min(first->absence, first->begin - ready);
  const auto lead = [&](const Entry& entry) { return 2 * entry.outside - entry.begin; };
  auto best = first, next = first;
  for (; next != entries_.end() && next->begin <= end; ++next) {
    if (lead(*next) >= lead(*best)) best = next;
  }
  // The waiter notices a little later that the transfer is over.
  const int64_t left = next != entries_.end() ? next->begin - next->absence
                       : is_inside_           ? end
                                              : last_exit_;
  if (end - left > (best->begin - ready) / 8) return {};
  return {best->begin, thread_, static_cast<float>(best->outside - outside_by_then)};
}

void Stays::shorten() {
  constexpr ptrdiff_t latest = 64, longest = 32;
  if (std::ssize(entries_) < 2 * (latest + longest)) return;
  const auto kept = entries_.begin() + longest, old = entries_.end() - latest;
  std::ranges::nth_element(entries_.begin(), kept, old, std::greater(), [](const Entry& entry) {
    return std::pair(entry.absence, entry.begin);
  });
  std::ranges::sort(entries_.begin(), kept, {}, &Entry::begin);
  entries_.erase(kept, old);
}

}  // namespace weft
