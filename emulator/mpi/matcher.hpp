// Pairs sends with receives by MPI's ordering rule. Time decides only where that leaves a choice.
//
// Messages with one envelope are received in the order they were sent, by receives in the order
// they were posted. A receive's envelope is known only when it completes, so a completed receive is
// held until no earlier one that could have the same envelope is still open.
//
// Pairs are made on the receiver's worker. After each `settle` its state is the same, whether the
// senders have run before the receiver, after it, or on other workers.
#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/node_hash_map.h>

#include <list>

#include "emulator/mpi/pending.hpp"
#include "emulator/trace/share.hpp"

namespace weft::mpi {

struct MessageCounts {
  uint64_t matched = 0, unmatched_sends = 0, unmatched_receives = 0;
  uint64_t partner_dropped = 0;  // Sends and receives.
  uint64_t left_in_counts = 0;   // Entries for those that a checkpoint has counted, never paired.
  uint64_t across_edge = 0;      // Matched, but with a part in a pause.
  uint64_t concurrent = 0;       // Matched, though threads raced for the same envelope.
};

class Matcher {
  struct Entry;
  struct Channel;
  using Queue = std::list<Entry>;  // In the order of posting. Entries move, and are never freed.

 public:
  // Names a half while the matcher has it. Afterwards it is harmless.
  struct Ticket {
    uint64_t serial = 0;  // 0 for none.
    Queue::iterator entry;
    uint32_t worker = 0;
  };

  Matcher(const Trace& trace, const Share& share, const Communicators& communicators,
          Listener& listener);

  // A send waits for `confirm`, since its call may yet fail.
  Ticket send(const Envelope& envelope, const Half& half);
  void confirm_send(const Ticket& ticket, ThreadId thread, int64_t posting_ended);
  void doubt_send(const Ticket& ticket);  // It may be cancelled.
  void withdraw_send(const Ticket& ticket);
  void end_send(const Ticket& ticket, const Call& completed);

  // The envelope may have wildcards.
  Ticket post(const Envelope& pattern, const Half& half);
  void confirm_post(const Ticket& ticket, int64_t posting_ended);
  void doubt_post(const Ticket& ticket);
  void withdraw_post(const Ticket& ticket);
  // It has taken a message with this source and tag.
  void resolve(const Ticket& ticket, int32_t source, int32_t tag, int64_t bytes);
  // The half, for the caller to fill in before `complete`; null if it is gone.
  Half* resolved(const Ticket& ticket);
  void complete(const Ticket& ticket);
  // The program will never learn how it ends.
  void abandon(const Ticket& ticket);

  // For halves that a checkpoint has counted, and that were posted at this point.
  void add_dropped(const Envelope& envelope, bool are_sends, const Half& half);
  // Whether a later receive may yet turn out to have such a send.
  bool awaits_dropped_sends() const;

  // It has no more events, so what waits for it can be given up. So can what waits for a process
  // that is not in the trace.
  void lose(ProcessId process);
  // Once all processes have come as far as this time.
  void settle(int64_t frontier, Workers& workers);
  // The same at the end, when all that is left is unmatched.
  void finish(Workers& workers);

  // In the order of posting.
  std::vector<PendingHalf> unpaired() const;
  // A receive's envelope as far as it is known by now.
  static Envelope envelope_of(const Ticket& ticket, const Envelope& pattern);
  MessageCounts count(Workers& workers) const;  // Of all.

 private:
  struct Entry {
    uint64_t serial = 0;  // Counts a worker's postings.
    Channel* channel = nullptr;
    Queue* queue = nullptr;
    bool is_settled = false;  // Confirmed, for a send; completed or abandoned, for a receive.
    bool is_doubted = false;
    bool has_ended = false;  // A send that can no longer be cancelled.
    Queue::iterator promised_send;
    Half half;
  };
  // The last half of one side to be paired.
  struct Previous {
    ThreadId thread = no_thread;
    int64_t posting_ended = 0;
  };
  struct Channel {
    Envelope envelope;
    ProcessId sender = no_process, receiver = no_process;
    bool is_due = false, is_uncounted = false;
    uint8_t pairs_near_cut = 0;  // Threads may have raced with a dropped half for that many more.
    uint32_t promises = 0;
    Queue sends, open_receives, receives;
    std::vector<Envelope> held_up;  // Channels that wait for one of these open receives.
    Previous last_send, last_receive;
    // Of threads' receives: when the first one that was posted at this time or later completed.
    absl::btree_map<int64_t, int64_t> deadlines;
  };
  struct Pair {
    Queue::iterator send, receive;
    uint64_t horizon = receive->serial;  // It holds only if no receive before this serial is open.
  };
  // A half that may be the next of its side.
  struct Rival {
    Queue::iterator entry;
    int64_t deadline;  // A receive had its message by then.
  };

  // What the worker of a send tells the receiver's, and what it is told.
  struct Notice {
    enum class Kind : uint8_t { send, confirm, doubt, withdraw, end };
    Kind kind;
    uint64_t serial;
    Envelope envelope;
    Half half;
  };
  struct Unmatched {
    Envelope envelope;
    uint64_t serial;
    bool is_send;
    Mismatch why;
    Half half;
  };
  struct Fate {
    enum class Kind : uint8_t { received, unmatched, dropped };
    Kind kind;
    Unmatched send;
    Half receive;
  };

  // matcher.cpp: halves
  static Entry* find(const Ticket& ticket, Queue Channel::*queue);
  static void move(Queue::iterator entry, Queue& queue, Queue::iterator before);
  Channel& channel_of(const Envelope& envelope);
  Channel& find_channel(const Envelope& envelope);
  Ticket add(Channel& channel, Queue Channel::*queue, uint64_t serial, const Half& half);
  void release(Queue::iterator entry);
  bool note_poster(ThreadId thread);
  bool is_remote(const Ticket& ticket) const {
    return ticket.serial != 0 && ticket.worker != share_.worker;
  }
  void tell(Notice::Kind kind, const Ticket& ticket, const Half& half = {},
            const Envelope& envelope = {});
  void confirm(const Ticket& ticket, int64_t posting_ended, bool is_threaded);
  void close_post(const Entry& entry);
  void take_notices(Workers& workers);
  void take_fates(Workers& workers);

  // matcher_pairs.cpp
  static bool sizes_agree(const Half& send, const Half& receive);
  void make_due(Channel& channel);
  void pair_plainly(Channel& channel);
  void pair_up(Channel& channel, int64_t frontier);
  Channel* blocker_of(Channel& channel, uint64_t serial);
  bool pair_by_size(Channel& channel);
  bool promise(Channel& channel);
  void keep_promise(Queue::iterator receive);
  void pair(Queue::iterator send_entry, Queue::iterator receive_entry);
  void give_up(Queue::iterator entry, bool is_send, Mismatch why);
  bool is_gone(ProcessId process) const { return process == no_process || is_gone_[process]; }
  void give_up_on_the_gone(Channel& channel);
  void pair_due(int64_t frontier);
  std::vector<Ticket> left_in(Queue Channel::*queue);
  void close_harmless_posts();
  void sweep();

  // matcher_dropped.cpp
  void add_dropped_balances();
  bool may_have_dropped(const Envelope& envelope, bool is_send) const;
  void pair_dropped(Queue::iterator send, Queue::iterator receive);
  void give_up_on_uncounted(Channel& channel);

  // matcher_races.cpp
  static void note_deadline(Channel& channel, const Half& receive);
  static void drop_past_deadlines(Channel& channel);
  uint64_t find_rivals(Queue& queue, std::vector<Rival>& rivals);
  Pair settle_race(Channel& channel);

  const Trace& trace_;
  const Share& share_;
  const Communicators& communicators_;
  Listener& listener_;
  Table<ProcessId, bool> is_gone_;
  absl::node_hash_map<Envelope, Channel> channels_;
  std::array<std::pair<Envelope, Channel*>, 64> recent_{};  // In front of those.
  std::vector<Channel*> due_;                               // Those that `settle` must look at.
  // Open receives whose send is certain already, so that they hold up no others; and those sends.
  Queue promised_receives_, promised_sends_;
  std::vector<Ticket> kept_promises_;  // Those receives, once complete.
  Queue spare_;
  Mail<Notice> notices_;
  Mail<Fate> fates_;
  absl::flat_hash_map<uint64_t, Ticket> foreign_sends_;  // By serial.
  std::vector<Unmatched> unmatched_;
  // By process: the one thread that has sent or received so far.
  static constexpr ThreadId several_threads{no_thread - 1};
  Table<ProcessId, ThreadId> posters_;
  std::vector<Rival> rival_sends_, rival_receives_;
  // An index that counts only if that rival is the thread's.
  Table<ThreadId, uint32_t> rival_of_thread_;
  size_t sweep_at_ = 4096;
  uint64_t serial_, open_wildcards_ = 0;
  uint64_t dropped_sends_ = 0;  // Entries that stand for some.
  const bool has_checkpoints_ = trace_.starts_late();
  bool is_finishing_ = false;
  MessageCounts counts_;
};

}  // namespace weft::mpi
