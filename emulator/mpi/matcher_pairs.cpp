// The matcher's part that decides which halves belong together.
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "emulator/mpi/matcher.hpp"

namespace weft::mpi {
namespace {

// The patterns with wildcards that take this envelope.
std::array<Envelope, 3> wider_patterns(const Envelope& e) {
  return {{{e.comm, any_peer, e.destination, e.tag, e.lane},
           {e.comm, e.source, e.destination, any_tag, e.lane},
           {e.comm, any_peer, e.destination, any_tag, e.lane}}};
}

}  // namespace

bool Matcher::sizes_agree(const Half& send, const Half& receive) {
  return send.bytes == receive.bytes || send.bytes == unknown_bytes ||
         receive.bytes == unknown_bytes;
}

void Matcher::make_due(Channel& channel) {
  if (!std::exchange(channel.is_due, true)) due_.push_back(&channel);
}

Matcher::Channel* Matcher::blocker_of(Channel& channel, uint64_t serial) {
  const auto blocks = [&](const Channel& other) {
    return !other.open_receives.empty() && other.open_receives.front().serial < serial;
  };
  if (blocks(channel)) return &channel;
  if (open_wildcards_ == 0) return nullptr;
  for (const Envelope& pattern : wider_patterns(channel.envelope)) {
    const auto found = channels_.find(pattern);
    if (found != channels_.end() && blocks(found->second)) return &found->second;
  }
  return nullptr;
}

// What nothing can change any more is paired at once, while it is in the cache. A race among
// threads waits for `settle`, where every worker knows the same rivals.
[[gnu::flatten, gnu::noinline]] void Matcher::pair_plainly(Channel& channel) {
  while (!channel.receives.empty() && !channel.sends.empty()) {
    const auto send = channel.sends.begin(), receive = channel.receives.begin();
    if (!send->has_ended || !send->is_settled || !receive->is_settled || send->half.is_threaded ||
        receive->half.is_threaded || !sizes_agree(send->half, receive->half) ||
        blocker_of(channel, receive->serial) != nullptr || channel.is_uncounted)
      return make_due(channel);
    pair(send, receive);
  }
  if (is_gone(channel.sender) || is_gone(channel.receiver) || channel.is_uncounted)
    make_due(channel);
}

void Matcher::pair_up(Channel& channel, int64_t frontier) {
  const auto is_ready = [&](const Pair& halves) {
    return is_finishing_ || (halves.send->is_settled && halves.receive->is_settled);
  };
  if (channel.is_uncounted) return give_up_on_uncounted(channel);
  while (!channel.receives.empty() && !channel.sends.empty()) {
    Pair next{channel.sends.begin(), channel.receives.begin()};
    if (!is_ready(next)) return;
    if ((next.send->half.is_threaded || next.receive->half.is_threaded) &&
        !next.send->half.is_dropped() && !next.receive->half.is_dropped())
      next = settle_race(channel);
    if (!is_ready(next)) return;
    const auto [send, receive, horizon] = next;
    // Until the sender has come as far as the receive's end, it may yet cancel, or end first.
    const int64_t exit = receive->half.completed.exit;
    if (!send->has_ended && exit >= frontier && exit != never) return make_due(channel);
    if (Channel* blocker = blocker_of(channel, is_finishing_ ? receive->serial : horizon)) {
      if (blocker == &channel && promise(channel)) continue;
      if (blocker->held_up.empty() || blocker->held_up.back() != channel.envelope)
        blocker->held_up.push_back(channel.envelope);
      return;
    }
    drop_past_deadlines(channel);
    if (sizes_agree(send->half, receive->half)) {
      pair(send, receive);
    } else if (!pair_by_size(channel)) {
      return;
    }
  }
}

// MPI defines no order between threads, so there the sizes must tell. False if they cannot yet.
bool Matcher::pair_by_size(Channel& channel) {
  const auto send = channel.sends.begin(), receive = channel.receives.begin();
  const bool is_threaded = send->half.is_threaded || receive->half.is_threaded;
  if (!is_threaded || channel.pairs_near_cut > 0) {
    const Mismatch why = is_threaded ? Mismatch::partner_dropped : Mismatch::size_differs;
    give_up(receive, false, why);
    give_up(send, true, why);
    return true;
  }
  const auto fitting = std::ranges::find_if(
      channel.sends, [&](const Entry& entry) { return sizes_agree(entry.half, receive->half); });
  if (!is_finishing_ && (fitting == channel.sends.end() || !fitting->is_settled)) return false;
  if (fitting != channel.sends.end()) {
    pair(fitting, receive);
  } else {
    give_up(receive, false, Mismatch::size_differs);
  }
  return true;
}

// A later receive of the same thread and envelope has a message, so the first open one has the
// first send, and it is too late to cancel it.
bool Matcher::promise(Channel& channel) {
  const auto open = channel.open_receives.begin();
  auto send = channel.sends.begin();
  const Half& later = channel.receives.front().half;
  if (send->half.is_threaded || later.is_threaded ||
      (later.completed.function == Function::none && !later.is_dropped()) ||
      blocker_of(channel, open->serial) != nullptr) {
    return false;
  }
  if (send->half.is_dropped() && send->half.count > 1) {
    --send->half.count;
    send = add(channel, &Channel::sends, ++serial_, send->half).entry;
    send->half.count = 1;
  }
  dropped_sends_ -= send->half.is_dropped() ? 1 : 0;
  open->promised_send = send;
  ++channel.promises;
  move(open, promised_receives_, promised_receives_.end());
  move(send, promised_sends_, promised_sends_.end());
  return true;
}

void Matcher::keep_promise(Queue::iterator receive) {
  const auto send = receive->promised_send;
  --receive->channel->promises;
  if (sizes_agree(send->half, receive->half)) return pair(send, receive);
  give_up(send, true, Mismatch::size_differs);
  give_up(receive, false, Mismatch::size_differs);
}

void Matcher::pair(Queue::iterator send_entry, Queue::iterator receive_entry) {
  const Half &send = send_entry->half, &receive = receive_entry->half;
  if (send.is_dropped() || receive.is_dropped()) [[unlikely]]
    return pair_dropped(send_entry, receive_entry);
  if (receive.completed.function == Function::none) {
    give_up(send_entry, true, Mismatch::never_completed);
    return give_up(receive_entry, false, Mismatch::never_completed);
  }
  const auto follows = [](Previous& previous, const Call& posted) {
    const bool other_thread = previous.thread != no_thread && previous.thread != posted.thread;
    const bool overlaps = other_thread && posted.entry < previous.posting_ended;
    previous = {posted.thread, posted.exit};
    return !overlaps;
  };
  Channel& channel = *send_entry->channel;
  channel.pairs_near_cut -= channel.pairs_near_cut > 0 ? 1 : 0;
  const bool sends_in_order = follows(channel.last_send, send.posted);
  counts_.concurrent += follows(channel.last_receive, receive.posted) && sends_in_order ? 0 : 1;
  const Pausing pausing = pausing_of(send, receive, trace_.read_from);
  counts_.across_edge += pausing == Pausing::across_edge ? 1 : 0;
  counts_.matched += pausing != Pausing::inside ? 1 : 0;
  listener_.message(channel.envelope, send, receive);
  if (!share_.owns(send.posted.thread))
    fates_.post(share_.worker_of(send.posted.thread),
                {Fate::Kind::received, {.envelope = channel.envelope, .half = send}, receive});
  release(send_entry);
  release(receive_entry);
}

[[gnu::noinline]] void Matcher::give_up(Queue::iterator entry, bool is_send, Mismatch why) {
  const Envelope& envelope = entry->channel->envelope;
  if (entry->half.is_dropped()) {
    ++counts_.left_in_counts;
    return release(entry);
  }
  if ((why == Mismatch::no_send || why == Mismatch::no_receive) &&
      may_have_dropped(envelope, is_send))
    why = Mismatch::partner_dropped;
  ++(why == Mismatch::partner_dropped ? counts_.partner_dropped
     : is_send                        ? counts_.unmatched_sends
                                      : counts_.unmatched_receives);
  const Unmatched left{envelope, entry->serial, is_send,
                       envelope.comm == unknown_comm ? Mismatch::unknown_communicator : why,
                       entry->half};
  fates_.post(share_.worker_of(left.half.posted.thread), {Fate::Kind::unmatched, left});
  release(entry);
}

void Matcher::lose(ProcessId process) { is_gone_[process] = true; }

// As many halves stay as the side that is gone has left behind, for `finish` to judge.
void Matcher::give_up_on_the_gone(Channel& channel) {
  const auto for_each_beyond = [](Queue& queue, size_t kept, auto take) {
    auto entry = std::next(queue.begin(), static_cast<ptrdiff_t>(std::min(kept, queue.size())));
    while (entry != queue.end()) take(entry++);
  };
  const auto has_dropped = [](const Queue& queue) {
    return std::ranges::any_of(queue, [](const Entry& entry) { return entry.half.is_dropped(); });
  };
  if (!is_gone(channel.sender) && !is_gone(channel.receiver)) return;
  if (has_checkpoints_ && (has_dropped(channel.sends) || has_dropped(channel.receives))) return;
  if (is_gone(channel.sender)) {
    for_each_beyond(channel.receives, channel.sends.size(), [&](Queue::iterator receive) {
      const bool has_completed = receive->half.completed.function != Function::none;
      if (receive->is_settled)
        give_up(receive, false, has_completed ? Mismatch::no_send : Mismatch::never_completed);
    });
  }
  if (!is_gone(channel.receiver)) return;
  const Channel* blocker = blocker_of(channel, UINT64_MAX);
  const bool is_ambiguous = blocker != nullptr && blocker != &channel;
  const size_t kept =
      channel.receives.size() + channel.open_receives.size() + (is_ambiguous ? 1 : 0);
  for_each_beyond(channel.sends, kept, [&](Queue::iterator send) {
    if (send->has_ended && send->is_settled)
      give_up(send, true, is_ambiguous ? Mismatch::ambiguous : Mismatch::no_receive);
  });
}

// Programs that use a new tag for each message would otherwise fill the memory with idle channels.
void Matcher::sweep() {
  if (channels_.size() < sweep_at_) return;
  recent_ = {};
  absl::erase_if(channels_, [](const auto& entry) {
    const Channel& channel = entry.second;
    return channel.sends.empty() && channel.open_receives.empty() && channel.receives.empty() &&
           channel.promises == 0 && !channel.is_due;
  });
  sweep_at_ = std::max(sweep_at_, 4 * channels_.size());
}

void Matcher::pair_due(int64_t frontier) {
  for (const Ticket& ticket : kept_promises_) {
    if (ticket.entry->serial == ticket.serial) keep_promise(ticket.entry);
  }
  kept_promises_.clear();
  const size_t count = due_.size();
  for (size_t i = 0; i < count; ++i) {
    due_[i]->is_due = false;
    pair_up(*due_[i], frontier);
    if (!is_finishing_) give_up_on_the_gone(*due_[i]);
  }
  due_.erase(due_.begin(), due_.begin() + static_cast<ptrdiff_t>(count));
}

void Matcher::settle(int64_t frontier, Workers& workers) {
  if (workers.is_alone() && due_.empty() && kept_promises_.empty() && !fates_.has_any())
    return sweep();
  take_notices(workers);
  pair_due(frontier);
  take_fates(workers);
  sweep();
}

// In the order of posting, so that the result does not depend on the hash table's.
std::vector<Matcher::Ticket> Matcher::left_in(Queue Channel::*queue) {
  std::vector<Ticket> tickets;
  for (auto& [envelope, channel] : channels_) {
    for (auto entry = (channel.*queue).begin(); entry != (channel.*queue).end(); ++entry)
      tickets.push_back({entry->serial, entry, share_.worker});
  }
  std::ranges::sort(tickets, {}, &Ticket::serial);
  return tickets;
}

// An open receive has taken nothing if every send that it could take has another receive.
void Matcher::close_harmless_posts() {
  absl::flat_hash_set<Envelope> may_have_taken;
  const auto count_in = [](const Queue& queue) {
    uint64_t count = 0;
    for (const Entry& entry : queue) count += entry.half.count_of_halves();
    return count;
  };
  for (const auto& [envelope, channel] : channels_) {
    if (count_in(channel.sends) <= count_in(channel.receives)) continue;
    may_have_taken.insert(envelope);
    for (const Envelope& pattern : wider_patterns(envelope)) may_have_taken.insert(pattern);
  }
  for (const Ticket& ticket : left_in(&Channel::open_receives)) {
    const auto entry = ticket.entry;
    if (may_have_taken.contains(entry->channel->envelope)) continue;
    close_post(*entry);
    if (entry->is_doubted) {
      release(entry);
    } else {
      give_up(entry, false, Mismatch::never_completed);
    }
  }
}

void Matcher::finish(Workers& workers) {
  take_notices(workers);
  pair_due(never);
  is_finishing_ = true;
  for (const Ticket& ticket : left_in(&Channel::open_receives)) abandon(ticket);
  close_harmless_posts();
  for (auto& [envelope, channel] : channels_) make_due(channel);
  pair_due(never);
  while (!promised_receives_.empty()) keep_promise(promised_receives_.begin());

  // Each reason is about all that is left, so none is given up before all are known.
  std::vector<std::tuple<Queue::iterator, bool, Mismatch>> left;
  for (const auto queue : {&Channel::sends, &Channel::receives, &Channel::open_receives}) {
    for (const Ticket& ticket : left_in(queue)) {
      Channel& channel = *ticket.entry->channel;
      const bool is_send = queue == &Channel::sends;
      Mismatch why = is_send ? Mismatch::no_receive : Mismatch::no_send;
      if (is_send ? blocker_of(channel, UINT64_MAX) != nullptr : !channel.sends.empty())
        why = Mismatch::ambiguous;
      if (!is_send && ticket.entry->half.completed.function == Function::none)
        why = Mismatch::never_completed;
      left.emplace_back(ticket.entry, is_send, why);
    }
  }
  for (const auto& [entry, is_send, why] : left) give_up(entry, is_send, why);
  take_fates(workers);
}

}  // namespace weft::mpi
