// A run as a sequence of steps, with each message's two ends already paired.
#pragma once

#include <memory>

#include "emulator/mpi/model.hpp"
#include "emulator/mpi/run.hpp"
#include "emulator/order/poll_folding.hpp"

namespace weft {

// Another thread's entry into a call, or into a loop of polls.
struct Arrival {
  int64_t time = -1;  // Unknown in a pause.
  uint32_t thread = UINT32_MAX;
  float computed_for = 0;  // Since its call before.

  static Arrival of(const mpi::Call& call) {
    return call.arrival < 0 ? Arrival{} : Arrival{call.arrival, call.thread, call.computed_for};
  }
};

struct Step {
  enum class Kind : uint8_t {
    nothing,
    thread_begins,
    thread_ends,
    enter,
    // Between a call's enter and leave: what it starts,
    send,
    post,
    join,  // A collective operation.
    // and then what it completes or finds.
    sent,
    received,
    probed,
    joined,
    polls,  // `count` failed polls of `function` at `site` took `duration`.
    leave,
    region_begins,  // `id` names it; see Steps::regions.
    region_ends,
    instant,       // `id` names it, as for a region.
    value,         // The same; `count` is the value, or a counter's for the last burst.
    openmp_state,  // `id` is an OpenmpState.
    flush,         // It ends now, and took `duration`.
    recording,     // Of the thread's process; `id` is 1 for on.
    // Tasks. An OpenMP task has its number in `peer`, and an annotated one 0.
    task_created,  // `id` names its type, as for a region.
    task_runs,     // Until the matching task_stops.
    task_stops,
    task_access,      // `id` is the address, and `tag` an event::Access.
    task_wait_on,     // `id` is the address.
    task_barrier,     // For the tasks that the current one has made.
    task_group_ends,  // For their descendants too.
    lock,             // `id` names it.
    unlock,
    // OpenMP's teams.
    fork,
    team_member,  // The thread begins its part.
    team_barrier,
    fork_ends,
  };

  Kind kind = Kind::nothing;
  mpi::Visibility visibility = mpi::Visibility::shown;
  mpi::Function function = mpi::Function::none;  // Of `join` and `joined`: the operation's.
  uint32_t thread = 0;
  int64_t time = 0;
  SiteId site = 0;
  mpi::CommId comm = mpi::unknown_comm;
  // A message, unique in the run and 0 if unmatched; or an operation, unique on its communicator.
  // Of `leave`: the file, as in Details.
  uint64_t id = 0;
  // The thread at the message's other end, or no_thread, as for the `sent` of an unmatched one. Of
  // `join` and `joined`: its own slot.
  uint32_t peer = no_thread;
  int32_t tag = 0;  // Of `join` and `joined`: the root.
  union {
    int64_t bytes = 0;  // The message's. Of a collective and of `leave`: those sent.
    int64_t count;
  };
  union {
    int64_t bytes_in = 0;  // Of a collective and of `leave`.
    int64_t duration;
  };
  // The entry of the call that completes a `send`'s receive, or a `join`.
  int64_t completion_entry = 0;
  mpi::SendMode mode = mpi::SendMode::standard;
  // Of `leave`: a failed poll whose loop goes on in the thread's next call, so both are one wait.
  bool keeps_polling : 1 = false;
  bool is_unfinished : 1 = false;  // Of `leave`: the trace ends inside the call.
  bool is_root : 1 = false;
  bool is_detached : 1 = false;  // Of `sent`: its request was freed, so nothing waited for it.
  bool is_paused : 1 = false;    // Of `send`: all of the message lies in a pause.
  bool has_all : 1 = false;      // Of `joined`: every member has joined by now,
  bool has_root : 1 = false;     // and the root has.

  // What the end of a message or an operation may have waited for, as far as it has happened.
  Arrival start;  // At the call that starts the message's other half, or that its data comes from.
  Arrival last;   // Of the last member to join.
  Arrival back;   // At the call that completes the other half, or the last member's part.

  static constexpr uint32_t no_thread = UINT32_MAX;
};

enum class OpenmpState : uint8_t { outside, working, in_runtime };

class Steps {
 public:
  // Each batch holds a stretch of time, and this worker's threads only.
  enum class Order : uint8_t { time, process };
  // A `poll_gap` of 0 keeps each poll a call of its own.
  Steps(const mpi::Run& run, Anomalies& anomalies, int64_t poll_gap = default_poll_gap,
        Order order = Order::time);
  ~Steps();

  // Moves to the next batch; false at the end. An exchange.
  bool next();
  std::span<const Step> batch() const;
  int64_t frontier() const;  // All steps before it have been given, and no others.

  // Before the end: nothing more is decoded, or added to the anomalies.
  void stop();

  void for_each(auto take) {
    while (next()) std::ranges::for_each(batch(), std::ref(take));
  }

  double fraction_done() const;

  // These are of all that has been decoded, and hold until the next batch. Each waits for the
  // decoding ahead, which also adds to the anomalies.
  const mpi::Model& model() const;
  const std::vector<std::string>& regions() const;  // Their names and task types', from index 1.
  int64_t duration() const;
  int extra_frames() const;  // How many callers beyond the site were recorded, at most.

 private:
  class Builder;
  struct Pipeline;
  std::unique_ptr<Pipeline> pipeline_;
};

}  // namespace weft
