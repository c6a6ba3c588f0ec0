#include "emulator/mpi/matcher.hpp"

#include <algorithm>

namespace weft::mpi {
namespace {

bool has_wildcard(const Envelope& pattern) {
  return pattern.source == any_peer || pattern.tag == any_tag;
}

// The patterns with wildcards that take this envelope.
std::array<Envelope, 3> wider_patterns(const Envelope& e) {
  return {{{e.comm, any_peer, e.destination, e.tag, e.lane},
           {e.comm, e.source, e.destination, any_tag, e.lane},
           {e.comm, any_peer, e.destination, any_tag, e.lane}}};
}

bool sizes_agree(const Half& send, const Half& receive) {
  return send.bytes == receive.bytes || send.bytes == unknown_bytes ||
         receive.bytes == unknown_bytes;
}

}  // namespace

std::string_view reason_for(Mismatch mismatch) {
  constexpr std::array<std::string_view, 6> reasons = {
      "no receive is recorded",
      "no send is recorded",
      "the receive was freed or never completed",
      "an earlier receive that never completed may have taken the message",
      "its partner in MPI's order has another size, so some call was not recorded",
      "the communicator was made without the tracer seeing it"};
  return reasons[static_cast<size_t>(mismatch)];
}

Matcher::Entry* Matcher::find(const Ticket& ticket, Queue Channel::*queue) {
  const auto channel = channels_.find(ticket.envelope);
  if (channel == channels_.end()) return nullptr;
  const auto entry = (channel->second.*queue).find(ticket.serial);
  return entry == (channel->second.*queue).end() ? nullptr : &entry->second;
}

// Programs that use a new tag for each message would otherwise fill the memory with idle channels.
void Matcher::sweep() {
  if (channels_.size() < sweep_at_) return;
  absl::erase_if(channels_, [](const auto& entry) {
    return entry.second.sends.empty() && entry.second.open_receives.empty() &&
           entry.second.receives.empty();
  });
  sweep_at_ = std::max(sweep_at_, 4 * channels_.size());
}

Matcher::Ticket Matcher::send(const Envelope& envelope, const Half& half) {
  sweep();
  note_poster(half);
  Queue& sends = channels_[envelope].sends;
  sends.emplace_hint(sends.end(), ++serial_, Entry{half});
  return {envelope, serial_};
}

void Matcher::confirm_send(const Ticket& ticket, int64_t posting_ended) {
  Entry* entry = find(ticket, &Channel::sends);
  if (entry == nullptr) return;
  entry->is_settled = true;
  entry->half.posted.exit = std::min(entry->half.posted.exit, posting_ended);
  pair_up(ticket.envelope, channels_[ticket.envelope]);
}

void Matcher::doubt_send(const Ticket& ticket) {
  if (Entry* entry = find(ticket, &Channel::sends)) entry->is_settled = false;
}

void Matcher::withdraw_send(const Ticket& ticket) {
  const Entry* entry = find(ticket, &Channel::sends);
  if (entry == nullptr) return;
  listener_.dropped(entry->half.token);
  Channel& channel = channels_[ticket.envelope];
  channel.sends.erase(ticket.serial);
  pair_up(ticket.envelope, channel);
}

Matcher::Ticket Matcher::post(const Envelope& pattern, const Half& half) {
  sweep();
  note_poster(half);
  Queue& open = channels_[pattern].open_receives;
  open.emplace_hint(open.end(), ++serial_, Entry{half});
  open_wildcards_ += has_wildcard(pattern) ? 1 : 0;
  return {pattern, serial_};
}

void Matcher::confirm_post(const Ticket& ticket, int64_t posting_ended) {
  if (Entry* entry = find(ticket, &Channel::open_receives)) entry->half.posted.exit = posting_ended;
}

void Matcher::doubt_post(const Ticket& ticket) {
  if (Entry* entry = find(ticket, &Channel::open_receives)) entry->is_doubted = true;
}

std::optional<Matcher::Entry> Matcher::close_post(const Ticket& ticket) {
  const Entry* found = find(ticket, &Channel::open_receives);
  if (found == nullptr) return std::nullopt;
  const Entry entry = *found;
  channels_[ticket.envelope].open_receives.erase(ticket.serial);
  open_wildcards_ -= has_wildcard(ticket.envelope) ? 1 : 0;
  return entry;
}

void Matcher::release_held(const Envelope& pattern) {
  for (const Envelope& held : std::exchange(channels_[pattern].held_up, {}))
    pair_up(held, channels_[held]);
}

void Matcher::withdraw_post(const Ticket& ticket) {
  const std::optional<Entry> entry = close_post(ticket);
  if (!entry) return;
  listener_.dropped(entry->half.post_token);
  release_held(ticket.envelope);
}

Matcher::Ticket Matcher::resolve(const Ticket& ticket, int32_t source, int32_t tag, int64_t bytes) {
  std::optional<Entry> entry = close_post(ticket);
  if (!entry) {
    if (const auto promised = promises_.find(ticket.serial); promised != promises_.end())
      promised->second.receive.bytes = bytes;
    return ticket;
  }
  Ticket resolved = ticket;
  if (resolved.envelope.source == any_peer) resolved.envelope.source = source;
  if (resolved.envelope.tag == any_tag) resolved.envelope.tag = tag;
  entry->half.bytes = bytes;
  channels_[resolved.envelope].receives.emplace(ticket.serial, *entry);
  release_held(ticket.envelope);
  return resolved;
}

Half* Matcher::resolved(const Ticket& ticket) {
  if (const auto promised = promises_.find(ticket.serial); promised != promises_.end())
    return &promised->second.receive;
  Entry* entry = find(ticket, &Channel::receives);
  return entry == nullptr || entry->is_settled ? nullptr : &entry->half;
}

void Matcher::complete(const Ticket& ticket) {
  keep_promise(ticket);
  if (Entry* entry = find(ticket, &Channel::receives)) {
    entry->is_settled = true;
    pair_up(ticket.envelope, channels_[ticket.envelope]);
  }
}

// With a full envelope and no cancel, it does take the next message.
void Matcher::abandon(const Ticket& ticket) {
  const Entry* entry = find(ticket, &Channel::open_receives);
  if (entry == nullptr || entry->is_doubted || has_wildcard(ticket.envelope)) return;
  complete(resolve(ticket, 0, 0, unknown_bytes));
}

Matcher::Channel* Matcher::blocker_of(const Envelope& envelope, Channel& channel, uint64_t serial) {
  const auto blocks = [&](const Channel& other) {
    return !other.open_receives.empty() && other.open_receives.begin()->first < serial;
  };
  if (blocks(channel)) return &channel;
  if (open_wildcards_ == 0) return nullptr;
  for (const Envelope& pattern : wider_patterns(envelope)) {
    const auto found = channels_.find(pattern);
    if (found != channels_.end() && blocks(found->second)) return &found->second;
  }
  return nullptr;
}

void Matcher::pair_up(const Envelope& envelope, Channel& channel) {
  while (!channel.receives.empty() && !channel.sends.empty()) {
    const auto receive = channel.receives.begin();
    auto send = channel.sends.begin();
    if (!is_finishing_ && (!receive->second.is_settled || !send->second.is_settled)) return;
    if (Channel* blocker = blocker_of(envelope, channel, receive->first)) {
      if (blocker == &channel && promise(envelope, channel)) continue;
      if (blocker->held_up.empty() || blocker->held_up.back() != envelope)
        blocker->held_up.push_back(envelope);
      return;
    }
    const Half& received = receive->second.half;
    if (!sizes_agree(send->second.half, received)) {
      // MPI defines no order between threads, so there the sizes must tell.
      const bool races = is_threaded(send->second.half) || is_threaded(received);
      const auto fitting = !races ? channel.sends.end()
                                  : std::ranges::find_if(channel.sends, [&](const auto& entry) {
                                      return sizes_agree(entry.second.half, received);
                                    });
      if (fitting == channel.sends.end()) {
        if (races && !is_finishing_) return;
        give_up(envelope, received, false, Mismatch::size_differs);
        channel.receives.erase(receive);
        if (races) continue;
        give_up(envelope, send->second.half, true, Mismatch::size_differs);
        channel.sends.erase(send);
        continue;
      }
      send = fitting;
      if (!is_finishing_ && !send->second.is_settled) return;
    }
    pair(envelope, channel, send->second.half, received);
    channel.sends.erase(send);
    channel.receives.erase(receive);
  }
}

void Matcher::note_poster(const Half& half) {
  uint32_t& poster = posters_[trace_.threads[half.posted.thread].process];
  poster =
      poster == no_thread || poster == half.posted.thread ? half.posted.thread : several_threads;
}

bool Matcher::is_threaded(const Half& half) const {
  return posters_[trace_.threads[half.posted.thread].process] == several_threads;
}

// A later receive of the same thread and envelope has a message, so the first open one has the
// first send, and it is too late to cancel it.
bool Matcher::promise(const Envelope& envelope, Channel& channel) {
  const auto open = channel.open_receives.begin();
  const Half& send = channel.sends.begin()->second.half;
  const Half& later = channel.receives.begin()->second.half;
  if (is_threaded(send) || is_threaded(later) || later.completed.function == Function::none ||
      blocker_of(envelope, channel, open->first) != nullptr) {
    return false;
  }
  promises_.emplace(open->first, Promise{envelope, send, open->second.half});
  channel.open_receives.erase(open);
  channel.sends.erase(channel.sends.begin());
  return true;
}

void Matcher::keep_promise(const Ticket& ticket) {
  const auto kept = promises_.extract(ticket.serial);
  if (kept.empty()) return;
  const auto& [envelope, send, receive] = kept.mapped();
  if (sizes_agree(send, receive)) return pair(envelope, channels_[envelope], send, receive);
  give_up(envelope, send, true, Mismatch::size_differs);
  give_up(envelope, receive, false, Mismatch::size_differs);
}

// In the order of posting, so that the result does not depend on the hash table's.
std::vector<Matcher::Ticket> Matcher::left_in(Queue Channel::*queue) const {
  std::vector<Ticket> tickets;
  for (const auto& [envelope, channel] : channels_) {
    for (const auto& entry : channel.*queue) tickets.push_back({envelope, entry.first});
  }
  std::ranges::sort(tickets, {}, &Ticket::serial);
  return tickets;
}

// An open receive has taken nothing if every send that it could take has another receive.
void Matcher::close_harmless_posts() {
  absl::flat_hash_map<Envelope, bool> may_have_taken;
  for (const auto& [envelope, channel] : channels_) {
    if (channel.sends.size() <= channel.receives.size()) continue;
    may_have_taken[envelope] = true;
    for (const Envelope& pattern : wider_patterns(envelope)) may_have_taken[pattern] = true;
  }
  for (const Ticket& ticket : left_in(&Channel::open_receives)) {
    const auto entry = may_have_taken.contains(ticket.envelope) ? std::nullopt : close_post(ticket);
    if (entry && !entry->is_doubted)
      give_up(ticket.envelope, entry->half, false, Mismatch::never_completed);
  }
}

void Matcher::pair(const Envelope& envelope, Channel& channel, const Half& send,
                   const Half& receive) {
  if (receive.completed.function == Function::none) {
    give_up(envelope, send, true, Mismatch::never_completed);
    return give_up(envelope, receive, false, Mismatch::never_completed);
  }
  const auto follows = [](Previous& previous, const Call& posted) {
    const bool other_thread = previous.thread != UINT32_MAX && previous.thread != posted.thread;
    const bool overlaps = other_thread && posted.entry < previous.posting_ended;
    previous = {posted.thread, posted.exit};
    return !overlaps;
  };
  const bool sends_in_order = follows(channel.last_send, send.posted);
  counts_.concurrent += follows(channel.last_receive, receive.posted) && sends_in_order ? 0 : 1;
  const int paused = (send.posted.visibility == Visibility::paused ? 1 : 0) +
                     (receive.posted.visibility == Visibility::paused ? 1 : 0) +
                     (receive.completed.visibility == Visibility::paused ? 1 : 0);
  counts_.across_edge += paused == 1 || paused == 2 ? 1 : 0;
  counts_.matched += paused < 3 ? 1 : 0;
  listener_.message(envelope, send, receive);
}

void Matcher::give_up(const Envelope& envelope, const Half& half, bool is_send, Mismatch why) {
  if (envelope.comm == unknown_comm) why = Mismatch::unknown_communicator;
  ++(is_send ? counts_.unmatched_sends : counts_.unmatched_receives);
  listener_.unmatched(envelope, half, is_send, why);
}

std::vector<PendingHalf> Matcher::unpaired() const {
  std::vector<PendingHalf> halves;
  for (const auto& [envelope, channel] : channels_) {
    for (const Queue* queue : {&channel.sends, &channel.open_receives, &channel.receives}) {
      for (const auto& [serial, entry] : *queue)
        halves.push_back({serial, envelope, entry.half, queue == &channel.sends, entry.is_doubted});
    }
  }
  std::ranges::sort(halves, {}, &PendingHalf::serial);
  return halves;
}

void Matcher::finish() {
  is_finishing_ = true;
  for (const Ticket& ticket : left_in(&Channel::open_receives)) abandon(ticket);
  while (!promises_.empty()) keep_promise({{}, promises_.begin()->first});
  close_harmless_posts();
  for (const Ticket& ticket : left_in(&Channel::receives))
    pair_up(ticket.envelope, channels_[ticket.envelope]);

  for (const auto queue : {&Channel::sends, &Channel::receives, &Channel::open_receives}) {
    for (const Ticket& ticket : left_in(queue)) {
      Channel& channel = channels_[ticket.envelope];
      const Half& half = (channel.*queue)[ticket.serial].half;
      const bool is_send = queue == &Channel::sends;
      Mismatch why = is_send ? Mismatch::no_receive : Mismatch::no_send;
      if (is_send ? blocker_of(ticket.envelope, channel, UINT64_MAX) != nullptr
                  : !channel.sends.empty())
        why = Mismatch::ambiguous;
      if (!is_send && half.completed.function == Function::none) why = Mismatch::never_completed;
      give_up(ticket.envelope, half, is_send, why);
    }
  }
  channels_.clear();
}

}  // namespace weft::mpi
