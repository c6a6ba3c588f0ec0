// The matcher's part that keeps the halves, and passes them between workers.
#include "emulator/mpi/matcher.hpp"

#include <algorithm>

namespace weft::mpi {

std::string_view reason_for(Mismatch mismatch) {
  constexpr std::array<std::string_view, 7> reasons = {
      "no receive is recorded",
      "no send is recorded",
      "the receive was freed or never completed",
      "an earlier receive that never completed may have taken the message",
      "its partner in MPI's order has another size, so some call was not recorded",
      "the communicator was made without the tracer seeing it",
      "its partner is dropped"};
  return reasons[static_cast<size_t>(mismatch)];
}

Matcher::Matcher(const Trace& trace, const Share& share, const Communicators& communicators,
                 Listener& listener)
    : trace_(trace),
      share_(share),
      communicators_(communicators),
      listener_(listener),
      is_gone_(trace.processes.ids()),
      posters_(trace.processes.ids(), no_thread),
      rival_of_thread_(trace.threads.ids()),
      serial_(share.first_serial()) {
  add_dropped_balances();
}

Matcher::Entry* Matcher::find(const Ticket& ticket, Queue Channel::*queue) {
  if (ticket.serial == 0 || ticket.entry->serial != ticket.serial) return nullptr;
  return ticket.entry->queue == &(ticket.entry->channel->*queue) ? &*ticket.entry : nullptr;
}

void Matcher::move(Queue::iterator entry, Queue& queue, Queue::iterator before) {
  queue.splice(before, *std::exchange(entry->queue, &queue), entry);
}

Matcher::Channel& Matcher::channel_of(const Envelope& envelope) {
  const uint32_t mixed = 5U * envelope.source + 3U * envelope.destination + 17U * envelope.tag;
  auto& [known, channel] = recent_[mixed % recent_.size()];
  if (channel == nullptr || known != envelope) {
    channel = &find_channel(envelope);
    known = envelope;
  }
  return *channel;
}

[[gnu::flatten, gnu::noinline]] Matcher::Channel& Matcher::find_channel(const Envelope& envelope) {
  const auto [found, is_new] = channels_.try_emplace(envelope);
  Channel& channel = found->second;
  if (!is_new) return channel;
  channel.envelope = envelope;
  channel.sender = communicators_.process_in(envelope.comm, envelope.source);
  channel.receiver = communicators_.process_in(envelope.comm, envelope.destination);
  const auto& uncounted = communicators_.dropped.uncounted;
  channel.is_uncounted = uncounted.contains({envelope.comm, envelope.source}) ||
                         uncounted.contains({envelope.comm, envelope.destination});
  return channel;
}

Matcher::Ticket Matcher::add(Channel& channel, Queue Channel::*queue, uint64_t serial,
                             const Half& half) {
  if (spare_.empty()) spare_.emplace_back().queue = &spare_;
  const auto entry = spare_.begin();
  move(entry, channel.*queue, (channel.*queue).end());
  entry->serial = serial;
  entry->channel = &channel;
  entry->is_settled = entry->is_doubted = entry->has_ended = false;
  entry->half = half;
  if (half.is_dropped()) [[unlikely]] {
    entry->is_settled = entry->has_ended = true;
    dropped_sends_ += queue == &Channel::sends ? 1 : 0;
    make_due(channel);
  } else {
    entry->half.is_threaded = share_.owns(half.posted.thread) && note_poster(half.posted.thread);
  }
  return {serial, entry, share_.worker};
}

void Matcher::release(Queue::iterator entry) {
  if (!share_.owns(entry->half.posted.thread)) foreign_sends_.erase(entry->serial);
  if (entry->half.is_dropped()) [[unlikely]]
    dropped_sends_ -= entry->queue == &entry->channel->sends ? 1 : 0;
  entry->serial = 0;
  move(entry, spare_, spare_.begin());
}

// Whether its process has posted on several threads.
bool Matcher::note_poster(ThreadId thread) {
  ThreadId& poster = posters_[trace_.owner_of(thread)];
  poster = poster == no_thread || poster == thread ? thread : several_threads;
  return poster == several_threads;
}

[[gnu::noinline]] void Matcher::tell(Notice::Kind kind, const Ticket& ticket, const Half& half,
                                     const Envelope& envelope) {
  notices_.post(ticket.worker, {kind, ticket.serial, envelope, half});
}

Matcher::Ticket Matcher::send(const Envelope& envelope, const Half& half) {
  if (!share_.is_all()) {
    const ProcessId receiver = communicators_.process_in(envelope.comm, envelope.destination);
    if (receiver != no_process && !share_.owns(receiver)) {
      const Ticket ticket{++serial_, {}, share_.worker_of(receiver)};
      note_poster(half.posted.thread);
      tell(Notice::Kind::send, ticket, half, envelope);
      return ticket;
    }
  }
  return add(channel_of(envelope), &Channel::sends, ++serial_, half);
}

void Matcher::confirm_send(const Ticket& ticket, ThreadId thread, int64_t posting_ended) {
  const bool is_threaded = note_poster(thread);
  if (!is_remote(ticket)) return confirm(ticket, posting_ended, is_threaded);
  tell(Notice::Kind::confirm, ticket,
       {.posted = {.exit = posting_ended}, .is_threaded = is_threaded});
}

void Matcher::confirm(const Ticket& ticket, int64_t posting_ended, bool is_threaded) {
  Entry* entry = find(ticket, &Channel::sends);
  if (entry == nullptr) return;
  entry->is_settled = true;
  entry->is_doubted = false;
  entry->half.is_threaded = is_threaded;
  entry->half.posted.exit = std::min(entry->half.posted.exit, posting_ended);
  make_due(*entry->channel);
}

void Matcher::doubt_send(const Ticket& ticket) {
  if (is_remote(ticket)) return tell(Notice::Kind::doubt, ticket);
  Entry* entry = find(ticket, &Channel::sends);
  if (entry == nullptr) return;
  entry->is_settled = false;
  entry->is_doubted = true;
}

void Matcher::withdraw_send(const Ticket& ticket) {
  if (is_remote(ticket)) return tell(Notice::Kind::withdraw, ticket);
  const Entry* entry = find(ticket, &Channel::sends);
  if (entry == nullptr) return;
  const ThreadId thread = entry->half.posted.thread;
  if (share_.owns(thread)) {
    listener_.dropped(entry->half.token);
  } else {
    fates_.post(share_.worker_of(thread), {Fate::Kind::dropped, {.half = entry->half}});
  }
  make_due(*entry->channel);
  release(ticket.entry);
}

void Matcher::end_send(const Ticket& ticket, const Call& completed) {
  if (is_remote(ticket)) return tell(Notice::Kind::end, ticket, {.completed = completed});
  if (ticket.serial == 0 || ticket.entry->serial != ticket.serial) return;
  ticket.entry->half.completed = completed;
  ticket.entry->half.is_detached = completed.function == Function::none;
  ticket.entry->has_ended = true;
  pair_plainly(*ticket.entry->channel);
}

Matcher::Ticket Matcher::post(const Envelope& pattern, const Half& half) {
  open_wildcards_ += pattern.has_wildcard() ? 1 : 0;
  return add(channel_of(pattern), &Channel::open_receives, ++serial_, half);
}

void Matcher::confirm_post(const Ticket& ticket, int64_t posting_ended) {
  if (Entry* entry = find(ticket, &Channel::open_receives)) entry->half.posted.exit = posting_ended;
}

void Matcher::doubt_post(const Ticket& ticket) {
  if (Entry* entry = find(ticket, &Channel::open_receives)) entry->is_doubted = true;
}

// It is about to leave the open receives.
void Matcher::close_post(const Entry& entry) {
  open_wildcards_ -= entry.channel->envelope.has_wildcard() ? 1 : 0;
  for (const Envelope& held : entry.channel->held_up) make_due(channel_of(held));
  entry.channel->held_up.clear();
}

void Matcher::withdraw_post(const Ticket& ticket) {
  const Entry* entry = find(ticket, &Channel::open_receives);
  if (entry == nullptr) return;
  listener_.dropped(entry->half.post_token);
  close_post(*entry);
  release(ticket.entry);
}

void Matcher::resolve(const Ticket& ticket, int32_t source, int32_t tag, int64_t bytes) {
  Entry* entry = find(ticket, &Channel::open_receives);
  if (entry == nullptr) {
    if (resolved(ticket) != nullptr && ticket.entry->queue == &promised_receives_)
      ticket.entry->half.bytes = bytes;
    return;
  }
  close_post(*entry);
  entry->half.bytes = bytes;
  if (Envelope envelope = entry->channel->envelope; envelope.has_wildcard()) {
    if (envelope.source == any_peer) envelope.source = source;
    if (envelope.tag == any_tag) envelope.tag = tag;
    entry->channel = &channel_of(envelope);
  }
  // Receives mostly complete in the order of posting, or in its reverse.
  Queue& receives = entry->channel->receives;
  auto before = receives.empty() || ticket.serial < receives.front().serial ? receives.begin()
                                                                            : receives.end();
  while (before != receives.begin() && std::prev(before)->serial > ticket.serial) --before;
  move(ticket.entry, receives, before);
}

Half* Matcher::resolved(const Ticket& ticket) {
  if (ticket.serial == 0 || ticket.entry->serial != ticket.serial) return nullptr;
  Entry& entry = *ticket.entry;
  const bool is_resolved = entry.queue == &promised_receives_ ||
                           (entry.queue == &entry.channel->receives && !entry.is_settled);
  return is_resolved ? &entry.half : nullptr;
}

void Matcher::complete(const Ticket& ticket) {
  Half* half = resolved(ticket);
  if (half == nullptr) return;
  half->is_threaded = note_poster(half->posted.thread);
  ticket.entry->is_settled = true;
  if (half->is_threaded && half->completed.exit != never)
    note_deadline(*ticket.entry->channel, *half);
  if (ticket.entry->queue == &promised_receives_) return kept_promises_.push_back(ticket);
  pair_plainly(*ticket.entry->channel);
}

// With a full envelope and no cancel, it does take the next message.
[[gnu::noinline]] void Matcher::abandon(const Ticket& ticket) {
  const Entry* entry = find(ticket, &Channel::open_receives);
  if (entry == nullptr || entry->is_doubted || entry->channel->envelope.has_wildcard()) return;
  resolve(ticket, 0, 0, unknown_bytes);
  complete(ticket);
}

void Matcher::take_notices(Workers& workers) {
  for (const Notice& notice : notices_.deliver(workers)) {
    const Half& half = notice.half;
    if (notice.kind == Notice::Kind::send)
      foreign_sends_[notice.serial] =
          add(channel_of(notice.envelope), &Channel::sends, notice.serial, half);
    const auto found = foreign_sends_.find(notice.serial);
    if (found == foreign_sends_.end()) continue;
    const Ticket ticket = found->second;
    if (notice.kind == Notice::Kind::confirm) confirm(ticket, half.posted.exit, half.is_threaded);
    if (notice.kind == Notice::Kind::doubt) doubt_send(ticket);
    if (notice.kind == Notice::Kind::withdraw) withdraw_send(ticket);
    if (notice.kind == Notice::Kind::end) end_send(ticket, half.completed);
  }
}

void Matcher::take_fates(Workers& workers) {
  for (const auto& [kind, send, receive] : fates_.deliver(workers)) {
    if (kind == Fate::Kind::received) listener_.message(send.envelope, send.half, receive);
    if (kind == Fate::Kind::unmatched) unmatched_.push_back(send);
    if (kind == Fate::Kind::dropped) listener_.dropped(send.half.token);
  }
  std::ranges::sort(unmatched_, {}, [](const Unmatched& left) {
    return std::pair(left.half.posted.thread, left.serial);
  });
  for (const Unmatched& left : unmatched_)
    listener_.unmatched(left.envelope, left.half, left.is_send, left.why);
  unmatched_.clear();
}

std::vector<PendingHalf> Matcher::unpaired() const {
  std::vector<PendingHalf> halves;
  for (const auto& [envelope, channel] : channels_) {
    for (const Queue* queue : {&channel.sends, &channel.open_receives, &channel.receives}) {
      for (const Entry& entry : *queue)
        halves.push_back(
            {entry.serial, envelope, entry.half, queue == &channel.sends, entry.is_doubted});
    }
  }
  std::ranges::sort(halves, {}, &PendingHalf::serial);
  return halves;
}

Envelope Matcher::envelope_of(const Ticket& ticket, const Envelope& pattern) {
  return ticket.entry->serial == ticket.serial ? ticket.entry->channel->envelope : pattern;
}

MessageCounts Matcher::count(Workers& workers) const {
  MessageCounts sum;
  for (const MessageCounts& counts : workers.all(counts_)) {
    for (const auto field : {&MessageCounts::matched, &MessageCounts::unmatched_sends,
                             &MessageCounts::unmatched_receives, &MessageCounts::across_edge,
                             &MessageCounts::concurrent, &MessageCounts::partner_dropped,
                             &MessageCounts::left_in_counts})
      sum.*field += counts.*field;
  }
  return sum;
}

}  // namespace weft::mpi
