// The matcher's part that pairs halves with those that a checkpoint has only counted.
//
// Such halves keep their place in the order. One entry stands for several.
#include "emulator/files/limits.hpp"
#include "emulator/mpi/matcher.hpp"

namespace weft::mpi {

void Matcher::add_dropped_balances() {
  int64_t envelopes = 0;
  for (const auto& [route, first, last, balance] : communicators_.dropped.balances) {
    const ProcessId sender = communicators_.process_in(route.comm, route.source),
                    receiver = communicators_.process_in(route.comm, route.destination);
    if (sender == no_process || receiver == no_process || !share_.owns(receiver)) continue;
    if ((envelopes += int64_t{last} - first + 1) > limit::dropped_envelopes)
      throw Refusal("{} has more than {} envelopes whose messages are dropped on one side only",
                    trace_.folder.string(), limit::dropped_envelopes);
    for (int64_t tag = first; tag <= last; ++tag) {
      const Envelope envelope{route.comm, route.source, route.destination,
                              static_cast<int32_t>(tag), route.lane};
      const Half half = Half::for_dropped(trace_.threads_of(balance > 0 ? sender : receiver).first,
                                          0, std::abs(std::max(balance, -INT64_MAX)));
      add(channel_of(envelope), balance > 0 ? &Channel::sends : &Channel::receives, ++serial_,
          half);
    }
  }
}

void Matcher::add_dropped(const Envelope& envelope, bool are_sends, const Half& half) {
  if (half.count <= 0 || envelope.has_wildcard()) return;
  if (are_sends) {
    send(envelope, half);
  } else {
    add(channel_of(envelope), &Channel::receives, ++serial_, half);
  }
}

// A member that had freed its communicator by its checkpoint has left no trace of that.
bool Matcher::may_have_dropped(const Envelope& envelope, bool is_send) const {
  return has_checkpoints_ && envelope.comm != unknown_comm &&
         !communicators_.groups_of(envelope.comm).is_world &&
         communicators_.process_in(envelope.comm,
                                   is_send ? envelope.destination : envelope.source) == no_process;
}

[[gnu::noinline]] void Matcher::pair_dropped(Queue::iterator send, Queue::iterator receive) {
  const int64_t count = std::min(send->half.count_of_halves(), receive->half.count_of_halves());
  send->channel->pairs_near_cut = 8;
  for (const auto entry : {send, receive}) {
    if (!entry->half.is_dropped()) {
      give_up(entry, entry == send, Mismatch::partner_dropped);
    } else if ((entry->half.count -= count) == 0) {
      release(entry);
    }
  }
}

void Matcher::give_up_on_uncounted(Channel& channel) {
  for (Queue* queue : {&channel.sends, &channel.receives}) {
    const bool is_send = queue == &channel.sends;
    for (auto next = queue->begin(); next != queue->end();) {
      const auto entry = next++;
      if (is_finishing_ || (entry->is_settled && (!is_send || entry->has_ended)))
        give_up(entry, is_send, Mismatch::partner_dropped);
    }
  }
}

bool Matcher::awaits_dropped_sends() const {
  return dropped_sends_ > 0 || !communicators_.dropped.uncounted.empty();
}

}  // namespace weft::mpi
