// Pairs sends with receives by MPI's ordering rule, never by time.
//
// Messages with one envelope are received in the order they were sent, by receives in the order
// they were posted. A receive's envelope is known only when it completes, so a completed receive is
// held until no earlier one that could have the same envelope is still open.
#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/node_hash_map.h>

#include "emulator/mpi/pending.hpp"

namespace weft::mpi {

struct MessageCounts {
  uint64_t matched = 0, unmatched_sends = 0, unmatched_receives = 0;
  uint64_t across_edge = 0;  // Matched, but with a part in a pause.
  uint64_t concurrent = 0;   // Matched, though threads raced for the same envelope.
};

class Matcher {
 public:
  // Names a half while the matcher has it. Afterwards it is harmless.
  struct Ticket {
    Envelope envelope;
    uint64_t serial = 0;  // 0 for none.
  };

  Matcher(const Trace& trace, Listener& listener)
      : trace_(trace), listener_(listener), posters_(trace.processes.size(), no_thread) {}

  // A send waits for `confirm`, since its call may yet fail.
  Ticket send(const Envelope& envelope, const Half& half);
  void confirm_send(const Ticket& ticket, int64_t posting_ended);
  void doubt_send(const Ticket& ticket);  // It may be cancelled.
  void withdraw_send(const Ticket& ticket);

  // The envelope may have wildcards.
  Ticket post(const Envelope& pattern, const Half& half);
  void confirm_post(const Ticket& ticket, int64_t posting_ended);
  void doubt_post(const Ticket& ticket);
  void withdraw_post(const Ticket& ticket);
  // It has taken a message with this source and tag. The result replaces the ticket.
  Ticket resolve(const Ticket& ticket, int32_t source, int32_t tag, int64_t bytes);
  // The half, for the caller to fill in before `complete`; null if it is gone.
  Half* resolved(const Ticket& ticket);
  void complete(const Ticket& ticket);
  // The program will never learn how it ends.
  void abandon(const Ticket& ticket);

  void give_up(const Envelope& envelope, const Half& half, bool is_send, Mismatch why);
  // Reports all that is left as unmatched.
  void finish();

  // In the order of posting.
  std::vector<PendingHalf> unpaired() const;
  const MessageCounts& counts() const { return counts_; }

 private:
  struct Entry {
    Half half;
    bool is_settled = false;  // Confirmed, for a send; completed or abandoned, for a receive.
    bool is_doubted = false;
  };
  using Queue = absl::btree_map<uint64_t, Entry>;  // By serial, which is the order of posting.
  // The last half of one side to be paired.
  struct Previous {
    uint32_t thread = UINT32_MAX;
    int64_t posting_ended = 0;
  };
  struct Channel {
    Queue sends, open_receives, receives;
    std::vector<Envelope> held_up;  // Channels that wait for one of these open receives.
    Previous last_send, last_receive;
  };

  Entry* find(const Ticket& ticket, Queue Channel::*queue);
  Channel* blocker_of(const Envelope& envelope, Channel& channel, uint64_t serial);
  std::optional<Entry> close_post(const Ticket& ticket);
  void release_held(const Envelope& pattern);
  void pair_up(const Envelope& envelope, Channel& channel);
  void pair(const Envelope& envelope, Channel& channel, const Half& send, const Half& receive);
  void note_poster(const Half& half);
  bool is_threaded(const Half& half) const;
  bool promise(const Envelope& envelope, Channel& channel);
  void keep_promise(const Ticket& ticket);
  std::vector<Ticket> left_in(Queue Channel::*queue) const;
  void close_harmless_posts();
  void sweep();

  const Trace& trace_;
  Listener& listener_;
  absl::node_hash_map<Envelope, Channel> channels_;
  // Open receives whose send is certain already, so that they hold up no others. By serial.
  struct Promise {
    Envelope envelope;
    Half send, receive;
  };
  std::map<uint64_t, Promise> promises_;
  // By process: the one thread that has sent or received so far.
  static constexpr uint32_t no_thread = UINT32_MAX, several_threads = UINT32_MAX - 1;
  std::vector<uint32_t> posters_;
  size_t sweep_at_ = 4096;
  uint64_t serial_ = 0, open_wildcards_ = 0;
  bool is_finishing_ = false;
  MessageCounts counts_;
};

}  // namespace weft::mpi
