// The things that a timeline is made of: calls, regions, messages, collectives, tasks and spans.
#pragma once

#include <variant>

#include "emulator/mpi/dependence.hpp"

namespace weft {

// A function's call from one site. Without a function it is the start or the end of a thread.
struct Point {
  mpi::Function function = mpi::Function::none;
  SiteId site = no_site;
  uint64_t key() const { return uint64_t{site} << 16 | static_cast<uint16_t>(function); }
  static Point of(uint64_t key) {
    return {static_cast<mpi::Function>(key & UINT16_MAX), static_cast<SiteId>(key >> 16)};
  }
  bool operator==(const Point&) const = default;
};

// What else can be the `function` of a point: OpenMP's constructs, and the calls on files in the
// order of event::FileOperation.
#define WEFT_CONSTRUCTS(ROW)            \
  ROW(parallel, "omp parallel")         \
  ROW(end_parallel, "omp end parallel") \
  ROW(barrier, "omp barrier")           \
  ROW(taskwait, "omp taskwait")         \
  ROW(task, "omp task")                 \
  ROW(critical, "omp critical")         \
  ROW(end_critical, "omp end critical") \
  ROW(lock, "omp_set_lock")             \
  ROW(unlock, "omp_unset_lock")         \
  ROW(idle, "omp idle")                 \
  ROW(open, "open")                     \
  ROW(read, "read")                     \
  ROW(write, "write")                   \
  ROW(sync, "fsync")                    \
  ROW(truncate, "ftruncate")            \
  ROW(close, "close")                   \
  ROW(remove, "unlink")                 \
  ROW(rename, "rename")
#define WEFT_ROW(name, text) name,
enum class Construct : uint16_t { WEFT_CONSTRUCTS(WEFT_ROW) };
#undef WEFT_ROW

constexpr mpi::Function function_of(Construct construct, uint32_t further = 0) {
  return static_cast<mpi::Function>(mpi::function_limit + static_cast<uint16_t>(construct) +
                                    further);
}
constexpr Construct construct_of(mpi::Function function) {
  return static_cast<Construct>(static_cast<size_t>(function) - mpi::function_limit);
}
constexpr bool is_mpi(mpi::Function function) {
  return function != mpi::Function::none && static_cast<size_t>(function) < mpi::function_limit;
}
constexpr std::string_view name_of(mpi::Function function) {
#define WEFT_ROW(name, text) text,
  constexpr std::array<std::string_view, 18> names = {WEFT_CONSTRUCTS(WEFT_ROW)};
#undef WEFT_ROW
  const auto number = static_cast<size_t>(function);
  return number < mpi::function_limit ? mpi::spec_of(function).name()
                                      : names[number - mpi::function_limit];
}

// A call on a file outside MPI, or a run of small ones without their gaps.
struct FileCall {
  Point point;
  FileId file = no_file;
  int64_t entry = 0, calls = 0, bytes = 0;
};

// What a one-sided call works on.
struct Target {
  uint32_t window = 0;  // See mpi::Model::windows.
  int32_t slot = mpi::no_peer;
  ProcessId process = no_process;
  bool is_exclusive = false;
};

struct Call {
  Point point;
  mpi::Visibility visibility{};
  int64_t entry = 0;
  // The rest is known at its end.
  int64_t exit = never;
  bool is_unfinished = false;  // The trace ends inside it, at `exit`.
  FileId file = no_file;
  Target target;
  // Of what lies in the pass's window: the time in shown calls inside it, and the bytes of what it
  // starts, with those of the hidden calls inside it.
  int64_t inner_time = 0, sent = 0, received = 0;
  std::vector<mpi::Polls> polls;  // If it stands for a run of failed ones.

  bool is_shown() const { return visibility == mpi::Visibility::shown; }
};

// A time in MPI: an outermost call, or a loop of polls without work between them.
struct Stay {
  int64_t begin = 0;
  Point point;  // Of its latest outermost call.
  bool has_polled = false, is_unfinished = false;
};

struct Region {
  LabelId label = no_label;
  bool is_task = false;       // A runtime's task, while it runs.
  bool is_resumed = false;    // Such a task, after a pause.
  bool is_recursive = false;  // It is inside a region of its own name.
  int64_t begin = 0;
};

// The beginning of a stay, as another thread sees it.
struct Arrival {
  int64_t time = -1;  // Unknown in a pause.
  ThreadId thread = no_thread;
  float computed_for = 0;  // Outside MPI before that.

  static Arrival of(const mpi::Call& call) {
    return call.arrival < 0 ? Arrival{} : Arrival{call.arrival, call.thread, call.computed_for};
  }
};

struct Message {
  // The missing end of an unmatched message has at most a thread: the first of its process.
  struct End {
    ThreadId thread = no_thread;
    SiteId site = no_site;
    int64_t time = 0;
  };
  uint64_t id = 0;  // Unique in the run; 0 if it is unmatched.
  int64_t bytes = 0;
  CommId comm = unknown_comm;
  int32_t tag = 0;
  End send;     // The entry of the call that starts it.
  End receive;  // The exit of the call that completes it.
  int64_t posted = 0;
  mpi::Function sent_by{}, posted_by{};
  mpi::SendMode mode{};
  bool is_paused = false;           // All of it lies in a pause.
  bool is_partner_dropped = false;  // It is unmatched only for that.
};

// A thread's part in a message.
struct Transfer {
  enum class Side : uint8_t { send, receive, probe };
  Message message;
  // What the other side has done by the time that this one ends: it has started its half; and it
  // has come back into MPI, if this side had to wait for that.
  Arrival start, back;
  Side side{};
  bool is_detached = false;  // Its request was freed, so nothing waited for its end.

  bool sends() const { return side == Side::send; }
  ThreadId peer() const { return sends() ? message.receive.thread : message.send.thread; }
  mpi::Edge edge(mpi::EagerLimit limit = {}) const {
    if (side == Side::probe) return mpi::edges_of({mpi::Flow::in}).needed;
    return mpi::edges_of({sends() ? mpi::Flow::out : mpi::Flow::in, message.bytes, message.mode},
                         limit)
        .needed;
  }
};

// A call gives an mpi::Signal, or needs one.
struct Signal : mpi::Signal {
  Arrival given;  // If that was by the end of the call that needs it.
};

// A thread's part in a collective operation.
struct Collective {
  uint64_t id = 0;  // Unique on its communicator.
  CommId comm = unknown_comm;
  int32_t slot = 0, root = mpi::no_peer;
  mpi::Function function{};
  bool is_root = false;
  int64_t sent = 0, received = 0;

  // What the other members have done by the time that it ends.
  struct Others {
    Arrival needed, last;  // The last to join of those that it needs, and of all.
    Arrival back;          // The last into a call that completes it, if this one waited for that.
    int64_t bytes = 0;     // The most that one moves.
    bool has_needed = false, has_all = false;
  } others;

  static Collective of(const mpi::Participant& member, uint64_t start) {
    const mpi::Details& details = member.details;
    return {start << 32 ^ details.operation,
            details.comm,
            details.slot,
            details.root,
            member.posted.function,
            details.is_root,
            std::max<int64_t>(details.sent, 0),
            std::max<int64_t>(details.received, 0)};
  }
  int64_t bytes() const { return std::max(sent, received); }
  // Whether it is a fence, or another collective of a window or a file that exists already.
  bool is_of_handle() const { return mpi::semantics_of(function).joins_its_handle; }
  mpi::Edges edges(const mpi::Communicators& communicators, mpi::EagerLimit limit = {}) const {
    const mpi::Details details{
        .slot = slot, .is_root = is_root, .root = root, .sent = sent, .received = received};
    return mpi::edges_of(
        mpi::Part::of_collective(function, details, communicators.groups_of(comm).sizes), limit);
  }
};

enum class OpenmpState : uint8_t {
  outside,
  working,        // In the program's own code.
  locking,        // It waits for one of the program's locks.
  synchronising,  // It waits at a barrier, for tasks or for a critical section.
  scheduling,
  idle,  // A worker between parallel regions.
};
constexpr bool is_in_runtime(OpenmpState state) { return state >= OpenmpState::locking; }

// By the index of Trace::counters.
struct Counts {
  std::array<int64_t, max_counters> values{};
  void operator+=(const Counts& more) {
    for (size_t i = 0; i < max_counters; ++i) values[i] += more.values[i];
  }
};

// The time outside MPI for which the counters were read. It is in one region and one OpenMP state,
// unless it is mixed: then it also holds the edge of a region, or a call that WEFT_EXCLUDE names.
struct Burst {
  int64_t begin = 0, end = 0;
  Counts counts;
  bool is_mixed = false, has_pause = false;
};

// Where a thread was found outside MPI.
struct Sample {
  StackId stack = no_stack;
  StackId function = no_stack;  // The first stack that ends in the same function.
  int64_t cpu_time = 0;         // That it stands for.

  // What it adds to the variance of its function's time. Samples come at even intervals, so a
  // function is uncertain only where the thread enters and leaves it: by a whole sample if it gets
  // one, and by half of one if it gets several in a row.
  double variance(bool follows_alike, bool precedes_alike) const {
    const auto square = static_cast<double>(cpu_time) * static_cast<double>(cpu_time);
    if (follows_alike) return 0;
    return precedes_alike ? square / 4 : square;
  }
};

// It ends when the partner enters the call that it was waited for. Without a partner it is none.
struct Wait {
  mpi::WaitKind kind{};
  ThreadId partner = no_thread;
  int64_t end = 0;
  int64_t synchronised_at = 0;  // When the two are last known to have synchronised.

  bool is_for_all() const {
    return mpi::wait_kinds[static_cast<size_t>(kind)].whom == mpi::Whom::group;
  }
};

// A parallel region, as its primary thread ends it.
struct Parallel {
  SiteId site;
  int64_t begin;
  size_t threads;
};

// OpenMP's threads wait for each other at gates. Each opens once, and one thread passes it. All of
// a team pass that of its fork, which its primary thread then removes.
struct Gate {
  enum class Kind : uint8_t { plain, lock, fork, removal };
  uint64_t id;
  Kind kind = Kind::plain;
};

// A row of the timeline, as it is at one moment.
struct Location {
  enum class Kind : uint8_t {
    main_thread,  // It called MPI_Init, or else is its process's first.
    thread,
  };
  ThreadId thread{};
  ProcessId process{};
  Kind kind = Kind::thread;
  bool is_alive = false, is_in_mpi = false, is_paused = false, is_flushing = false;
  bool uses_openmp = false;
  OpenmpState openmp = OpenmpState::outside;
  bool is_in_runtime = false;  // Of OpenMP, and not in MPI.
  bool is_in_parallel = false;
  Point from;                         // Where the latest stretch of the program's own code began.
  FileCall file_call;                 // Its function is none outside of one.
  event::CpusAllowed allowed_cpus{};  // When it last had to wait for one.
  Stay stay;                          // The latest.
  std::array<Wait, 2> waits;          // Of that or of the runtime, once it ends.
  int64_t met_all_at = 0;   // No wait of that stay, or of a later one, has synchronised earlier.
  std::vector<Call> calls;  // The outermost first.
  std::vector<Region> regions;  // The same.

  bool is_in_file_call() const { return file_call.point.function != mpi::Function::none; }
  bool is_in_paused_call() const { return calls.back().visibility == mpi::Visibility::paused; }
  bool is_main() const { return kind == Kind::main_thread; }
  LabelId region() const { return regions.empty() ? no_label : regions.back().label; }
};

// Tasks and teams, as far as they say who must wait for whom. An OpenMP task has a number in its
// process, and an annotated one has 0.
namespace task {
struct Created {
  uint32_t number;
  LabelId type;
};
struct Runs {  // Until the matching Stops.
  uint32_t number;
};
struct Stops {
  uint32_t number;
};
struct Access {
  uint32_t number;
  event::Access kind;
  uint64_t address;
};
struct WaitOn {
  uint64_t address;
};
struct Lock {
  uint64_t name;
  bool is_taken;            // Else it is released.
  bool is_openmps = false;  // Else it is annotated.
};
struct Fulfilled {  // A detached task's event.
  uint32_t number;
};
struct Undeferred {
  uint32_t number;
};
enum class Sync : uint8_t {
  children,     // It waits for the tasks that it has made,
  descendants,  // or for theirs too.
  fork,
  team_member,  // The thread begins its part.
  team_barrier,
  barrier_ends,
  fork_ends,
};
using Event = std::variant<Created, Runs, Stops, Access, WaitOn, Lock, Fulfilled, Undeferred, Sync>;
}  // namespace task

// A stretch of code: a call, or what runs between two calls, in its innermost region. Where OpenMP
// is recorded, its constructs count as calls.
struct Activity {
  enum class Kind : uint8_t { compute, call, paused, io, openmp };
  Kind kind = Kind::compute;
  Point from, to;  // A call has only `to`; in OpenMP's runtime, `from` is the parallel region.
  LabelId region = no_label;
  bool operator==(const Activity&) const = default;
  template <class State>
  friend State AbslHashValue(State state, const Activity& a) {
    return State::combine(std::move(state), a.from.key() << 3 | static_cast<uint8_t>(a.kind),
                          a.to.key() ^ uint64_t{a.region} << 44);
  }
};

constexpr std::string_view name_of(Activity::Kind kind) {
  constexpr std::array<std::string_view, 5> names = {"compute", "mpi", "paused", "io", "openmp"};
  return names[static_cast<size_t>(kind)];
}

// XMPI's three states, and the time of a pause. A ByState has them in this order.
enum class State : uint8_t { running, overhead, blocked, unrecorded };
struct ByState {
  std::array<int64_t, 4> times{};
  int64_t& operator[](State state) { return times[static_cast<size_t>(state)]; }
  int64_t operator[](State state) const { return times[static_cast<size_t>(state)]; }
};

// What a thread does from one time to another.
struct Span {
  ThreadId thread;
  ActivityId activity;
  int64_t begin, end;
  State state;
  // Whom it waits for, where that is known. In OpenMP's runtime it counts as running all the same.
  ThreadId partner = no_thread;
};

}  // namespace weft
