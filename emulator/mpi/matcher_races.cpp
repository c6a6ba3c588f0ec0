// The matcher's part that orders the halves of threads that use one envelope at the same time.
//
// A half takes its turn at some instant of the call that posts it, so only postings that overlap
// can change places. Of those, the receive that must have its message first goes first. That is
// the earliest-deadline rule: if any order has all sends begin before their receives end, this has.
// With messages of several sizes it is a guess, though rarely a wrong one.
#include <algorithm>

#include "emulator/mpi/matcher.hpp"

namespace weft::mpi {
namespace {

bool begins_in_time(const Half& send, const Half& receive) {
  return send.posted.entry <= receive.completed.exit;
}

// Whether its receive must have been posted before this time.
bool is_taken_before(const Half& send, int64_t time) {
  return send.mode == SendMode::synchronous && send.completed.exit < time;
}

}  // namespace

// Receives complete in time order, so one that was posted before the last one noted adds nothing.
[[gnu::noinline]] void Matcher::note_deadline(Channel& channel, const Half& receive) {
  auto& deadlines = channel.deadlines;
  if (deadlines.empty() || deadlines.rbegin()->first < receive.posted.entry)
    deadlines.emplace_hint(deadlines.end(), receive.posted.entry, receive.completed.exit);
}

// Only while no open receive was posted before the first complete one.
void Matcher::drop_past_deadlines(Channel& channel) {
  auto& deadlines = channel.deadlines;
  deadlines.erase(deadlines.begin(),
                  deadlines.lower_bound(channel.receives.front().half.posted.entry));
}

// Each thread's first half, unless another's posting had ended before its own began. Returns
// the serial of the first half that began too late.
uint64_t Matcher::find_rivals(Queue& queue, std::vector<Rival>& rivals) {
  rivals.clear();
  int64_t first_end = never;
  for (auto entry = queue.begin(); entry != queue.end(); ++entry) {
    const Half& half = entry->half;
    if (!rivals.empty() && half.posted.entry >= first_end) return entry->serial;
    first_end = std::min(first_end, half.posted.exit);
    uint32_t& place = rival_of_thread_[half.posted.thread];
    if (place >= rivals.size() || rivals[place].entry->half.posted.thread != half.posted.thread) {
      place = rivals.size();
      rivals.push_back({entry, never});
    }
    rivals[place].deadline = std::min(rivals[place].deadline, half.completed.exit);
  }
  return UINT64_MAX;
}

// The send and the receive to pair next; the first of each if no others fit.
Matcher::Pair Matcher::settle_race(Channel& channel) {
  const auto first_send = channel.sends.begin(), first_receive = channel.receives.begin();
  find_rivals(channel.sends, rival_sends_);
  const uint64_t horizon = find_rivals(channel.receives, rival_receives_);

  // A receive has its message by the time that one posted after it has.
  for (Rival& receive : rival_receives_) {
    const auto later = channel.deadlines.lower_bound(receive.entry->half.posted.exit);
    if (later != channel.deadlines.end())
      receive.deadline = std::min(receive.deadline, later->second);
  }
  std::ranges::sort(rival_receives_, {}, [](const Rival& receive) {
    return std::pair(receive.deadline, receive.entry->serial);
  });
  // Clocks are fitted to the pairs, so pairs must not depend on how two hosts' times compare.
  const bool has_one_clock = trace_.loom_of(first_send->half.posted.thread).host ==
                             trace_.loom_of(first_receive->half.posted.thread).host;
  if (has_one_clock) {
    std::ranges::sort(rival_sends_, {}, [](const Rival& send) {
      return std::pair(send.entry->half.posted.exit, send.entry->serial);
    });
  }
  const auto ends_before = [&](const Rival& send, int64_t time) {
    return has_one_clock && is_taken_before(send.entry->half, time);
  };
  const auto fits = [&](const Rival& send, const Rival& receive) {
    return sizes_agree(send.entry->half, receive.entry->half) &&
           (!has_one_clock || begins_in_time(send.entry->half, receive.entry->half)) &&
           !ends_before(send, receive.entry->half.posted.entry);
  };

  const Rival& urgent = rival_receives_.front();
  for (const Rival& send : rival_sends_) {
    if (fits(send, urgent)) return {send.entry, urgent.entry};
    if (ends_before(send, urgent.deadline)) break;
  }
  // Another message goes before the most urgent receive's, and its receive may still be open.
  for (const Rival& send : rival_sends_) {
    for (const Rival& receive : rival_receives_) {
      if (fits(send, receive)) return {send.entry, receive.entry, horizon};
    }
  }
  return {first_send, first_receive, horizon};
}

}  // namespace weft::mpi
