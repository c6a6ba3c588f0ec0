// What the MPI model tells its listeners: calls, messages and collective operations.
#pragma once

#include "emulator/mpi/communicators.hpp"
#include "emulator/mpi/datatypes.hpp"
#include "emulator/mpi/semantics.hpp"
#include "emulator/sites/sites.hpp"

namespace weft::mpi {

enum class Visibility : uint8_t {
  shown,
  filtered,  // Its times are exact.
  paused,    // Its times are rough.
};

struct Call {
  ThreadId thread{};
  Function function = Function::none;
  Visibility visibility = Visibility::shown;
  bool is_outermost = false;  // Among the calls whose times are exact.
  SiteId site{};
  // A listener may note these two: since when the thread has been in MPI, if that is known, and
  // how long it had been outside before.
  float computed_for = 0;
  int64_t arrival = -1;
  int64_t entry = 0, exit = never;
};

// A message's address. Source and destination are slots of the communicator.
struct Envelope {
  CommId comm = unknown_comm;
  int32_t source = 0, destination = 0, tag = 0;
  uint32_t lane = 0;  // Above 0 for partitioned or imported halves, which match only each other.

  bool has_wildcard() const { return source == any_peer || tag == any_tag; }
  bool operator==(const Envelope&) const = default;
  template <class State>
  friend State AbslHashValue(State state, const Envelope& e) {
    return State::combine(
        std::move(state), uint64_t{e.comm} << 32 | e.lane,
        uint64_t{static_cast<uint32_t>(e.source)} << 32 | static_cast<uint32_t>(e.destination),
        e.tag);
  }
};

using Token = uint64_t;  // A listener's own note.
constexpr Token no_token = UINT64_MAX;

// One side of a message.
struct Half {
  Call posted;  // The call that started it.
  // Its function is none until then. A send can be paired before, but not if it ends first.
  Call completed;
  TypeId datatype = 0;
  SendMode mode = SendMode::standard;
  bool is_detached = false;  // Its request was freed, so nothing waits for its end.
  bool is_threaded = false;  // Its process has sent or received on several threads by now.
  bool has_any_source = false;
  int64_t count = 0;
  int64_t bytes = unknown_bytes;
  Token token = no_token;       // From send_begins or receive_ends.
  Token post_token = no_token;  // From receive_begins.

  // It stands for `count` halves that a checkpoint has only counted. No listener hears of it.
  bool is_dropped() const { return posted.function == Function::none; }
  int64_t count_of_halves() const { return is_dropped() ? count : 1; }
  static Half for_dropped(ThreadId thread, int64_t time, int64_t count) {
    return {.posted = {.thread = thread, .entry = time, .exit = time}, .count = count};
  }
};

// Where a message lies. The calls that a checkpoint carries are as in a pause, but nobody made
// that.
enum class Pausing : uint8_t { outside, across_edge, inside };
inline Pausing pausing_of(const Half& send, const Half& receive, int64_t read_from) {
  int paused = 0, carried = 0;
  for (const Call* call : {&send.posted, &receive.posted, &receive.completed}) {
    if (call->visibility != Visibility::paused) continue;
    ++paused;
    carried += call->entry < read_from ? 1 : 0;
  }
  if (paused == 3) return Pausing::inside;
  return paused > carried ? Pausing::across_edge : Pausing::outside;
}

struct Polls {
  Function function;
  SiteId site;  // 0 unless the reader counts them by site.
  uint64_t count;
  int64_t nanoseconds;
  Gap next_gap;  // To the thread's next poll.
};

enum class Mismatch : uint8_t {
  no_receive,
  no_send,
  never_completed,
  ambiguous,
  size_differs,
  unknown_communicator,
  partner_dropped,  // No fault: it lies before the partner's checkpoint.
};
std::string_view reason_for(Mismatch mismatch);

// What a call did besides sending and receiving.
struct Details {
  CommId comm = unknown_comm;
  uint64_t operation = 0;  // The collective's number on its communicator, from 1.
  int32_t slot = 0;
  bool is_root = false;
  bool is_exclusive = false;  // Of a lock.
  bool is_last_fence = false;
  int32_t root = no_peer;
  uint32_t window = 0;  // From 1; see Model::windows.
  FileId file = no_file;
  int32_t target = no_peer;
  ProcessId target_process = no_process;
  int64_t sent = unknown_bytes, received = unknown_bytes;
};

struct Participant {
  Call posted, completed;
  Details details;
  Token token = no_token;  // From collective_ends.
};

// One collective operation, on all traced members.
struct Operation {
  CommId comm;
  uint64_t number;
  // Which start of a persistent operation, from 1; else 0. The collectives of a window or a file
  // count as starts of the operation that made it.
  uint64_t start;
  std::vector<Participant> participants;
  uint32_t dropped = 0;  // Members whose parts lie before their checkpoints.
};

// That a process has come to a call which one partner may wait for: it posts or completes an epoch
// of a window, or starts a neighbourhood collective.
struct Signal {
  uint64_t id;  // Unique in the run, and above those of messages.
  Flow flow;
  ProcessId partner;
  bool is_last_chance = true;  // No later call of the partner's waits for it.
};

// A call that needs the target of a window to let it go on.
struct Access {
  uint64_t window;    // Unique in the run.
  ProcessId target;   // None for a lock of all, or for the end of that.
  int64_t locked_at;  // Or -1 without a lock.
  bool is_exclusive, releases;
  bool is_granted = false;  // An earlier call has made sure of the lock.
};

struct DescribedCall;

// A process's calls come in time order. The rest comes once it is known, which can be much later.
//
// A message comes to the workers of both its ends, and an operation to any one. Tokens, sites and
// datatypes mean something only to the worker of their own thread.
class Listener {
 public:
  virtual ~Listener() = default;

  virtual void thread_begins(ThreadId /*thread*/, int64_t /*time*/) {}
  virtual void thread_ends(ThreadId /*thread*/, int64_t /*time*/) {}
  virtual void flush(ThreadId /*thread*/, int64_t /*time*/, bool /*begins*/) {}
  virtual void recording(ProcessId /*process*/, int64_t /*time*/, bool /*is_on*/) {}

  virtual void sample(ThreadId /*thread*/, int64_t /*time*/, const event::Sample& /*sample*/) {}

  virtual void waits_for_cpu(ThreadId /*thread*/, int64_t /*time*/, int64_t /*length*/) {}
  virtual void file_call_begins(ThreadId /*thread*/, int64_t /*time*/,
                                const event::FileCall& /*call*/) {}
  virtual void file_call_ends(ThreadId /*thread*/, int64_t /*time*/,
                              const event::FileCallEnds& /*calls*/) {}

  // What a checkpoint has summed up, for the thread's process.
  virtual void earlier_calls(ThreadId /*thread*/, Function /*function*/,
                             const event::CallTotal& /*total*/) {}
  virtual void earlier_samples(ThreadId /*thread*/, const event::SampleTotal& /*total*/) {}

  virtual void call_begins(Call& /*call*/) {}
  // Follows that if a checkpoint carries the call, which then has its site.
  virtual void carried(const Call& /*call*/, bool /*owes_bytes*/) {}
  // Traces of format 1 have these in place of paths.
  virtual void caller(const Call& /*call*/, int64_t /*time*/, int /*level*/, SiteId /*site*/) {}
  virtual void failed_polls(const Call& /*call*/, int64_t /*time*/, const Polls& /*polls*/) {}
  // The call will have details. They follow at its end, with this token.
  virtual Token details_begin(const Call& /*call*/, int64_t /*time*/) { return no_token; }
  // Its exit is `never` if the trace ends inside it.
  virtual void call_ends(const Call& /*call*/, const Details& /*details*/, Token /*token*/) {}
  // Follows call_ends and the ends of all that the call has completed.
  virtual void call_settled(const Call& /*call*/, const Details& /*details*/) {}
  // Follows call_settled, if the model keeps arguments.
  virtual void described(const DescribedCall& /*call*/) {}
  virtual void starts_mpi(ThreadId /*thread*/, ThreadLevel /*level*/) {}
  virtual void dies(ThreadId /*thread*/, int64_t /*time*/, const event::Death& /*death*/) {}
  // The call has found a message, which a later one receives.
  virtual void probed(const Call& /*call*/, const Envelope& /*envelope*/) {}

  // Each token comes back exactly once: in a message, as unmatched, or dropped.
  virtual Token send_begins(const Call& /*call*/, int64_t /*time*/) { return no_token; }
  virtual Token receive_begins(const Call& /*call*/, int64_t /*time*/) { return no_token; }
  virtual Token receive_ends(const Call& /*call*/) { return no_token; }
  virtual void message(const Envelope& /*envelope*/, const Half& /*send*/,
                       const Half& /*receive*/) {}
  virtual void unmatched(const Envelope& /*envelope*/, const Half& /*half*/, bool /*is_send*/,
                         Mismatch /*why*/) {}
  virtual void dropped(Token /*token*/) {}
  // The program asks to cancel the half that began with this token, which may have come back.
  virtual void cancels(Token /*token*/) {}

  // Comes once for each send that is not withdrawn, even if its token has come back by then.
  // Without a call, nothing waits for it.
  virtual void send_ends(Token /*token*/, const Call* /*call*/) {}
  // Comes before that if the model keeps arguments, and a call completes a request. While others
  // share its handle, any of them may be the one that the program means.
  virtual void completes_handle(const Call& /*call*/, Token /*send*/, uint64_t /*handle*/,
                                bool /*is_shared*/) {}
  // This token comes back in collective_ends, or dropped, unless the request never ends.
  virtual Token collective_begins(const Call& /*call*/, int64_t /*time*/) { return no_token; }
  virtual Token collective_ends(Token /*token*/, uint64_t /*start*/,
                                const Participant& /*member*/) {
    return no_token;
  }
  virtual void operation(const Operation& /*operation*/) {}

  // The first is at the call's entry, and the others are at its exit.
  virtual void gives_signal(const Call& /*call*/, const Signal& /*signal*/) {}
  virtual void needs_signal(const Call& /*call*/, const Signal& /*signal*/) {}
  virtual void begins_release(const Call& /*call*/, const Access& /*access*/) {}
  virtual void accesses(const Call& /*call*/, const Access& /*access*/) {}
};

}  // namespace weft::mpi
