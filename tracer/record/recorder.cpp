#include "tracer/record/recorder.hpp"

#include <sched.h>

#include <climits>
#include <cstdlib>
#include <list>
#include <memory>

#include "tracer/format/variables.hpp"
#include "tracer/record/append.hpp"
#include "tracer/record/cpu_quota.hpp"
#include "tracer/record/failure.hpp"
#include "tracer/record/kept_binaries.hpp"
#include "tracer/record/notice.hpp"
#include "tracer/record/off_cpu.hpp"
#include "tracer/record/own_cost.hpp"
#include "tracer/record/paths.hpp"
#include "tracer/record/process_state.hpp"
#include "tracer/record/sampler.hpp"
#include "tracer/record/sanitizers.hpp"
#include "tracer/record/thread_stream.hpp"
#include "tracer/record/undisturbed.hpp"
#include "tracer/record/work_stack.hpp"

namespace weft::record {

struct Row {
  explicit Row(ProcessSetup& setup) : stream(setup) {}

  ThreadStream stream;
  ThreadStart start{};
  std::list<Row>::iterator place;
};

namespace {

constinit format::BufferHeader no_buffer;

struct Thread {
  Row* row = nullptr;
  bool ended = false;
  int destructor_rounds = 0;
  int seen_cpu = -1;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Thread this_thread;

// Never destroyed: other threads may record until the process is gone.
struct Process {
  explicit Process(bool is_rank) : setup(is_rank), is_rank(is_rank) {}

  ProcessSetup setup;
  CpuQuota quota;
  bool is_rank;
  pid_t pid = getpid();
  std::atomic<const char*> told_of_samples = "";
  std::atomic<uint64_t> told_of_missed = 0;
  std::atomic<bool> told_of_excess = false;
  // A thread that has allocated nothing here leaves its row for another to free.
  std::list<Row> prepared, open, ended;
};
constinit Process* process = nullptr;
constinit std::mutex process_mutex;
constinit pthread_key_t thread_end{};
constinit std::atomic<State> current_state = State::idle;
constinit std::atomic<bool> has_runtime = false;
constinit std::atomic<int> opened_streams = 0;
constinit std::atomic<uint64_t> missed_events = 0;

// The buffer files stay, so everything that was published still converts.
void stop(const std::string& cause, int error, const std::string& advice = "") {
  if (current_state.exchange(State::stopped) == State::recording) {
    const std::lock_guard lock(process_mutex);
    for (Row& row : process->open) row.stream.note_stop(error);
  }
  notice("stop", cause + "; recording stops and the program goes on" + advice);
}

// Null unless the thread has one and records.
ThreadStream* opened_stream() {
  const bool records = this_thread.row != nullptr && state() == State::recording;
  return records ? &this_thread.row->stream : nullptr;
}

// Every way into the recorder passes through here, on a busy thread.
template <class Work>
void attempt(Work work) noexcept {
  const Undisturbed undisturbed;
  try {
    try {
      work();
    } catch (const std::system_error& error) {
      stop(error.what(), error.code().value(),
           std::string(" (the trace folder is set by ") + variable::dir.name + ")");
    } catch (const std::bad_alloc&) {
      stop("out of memory", ENOMEM);
    }
  } catch (const std::bad_alloc&) {
    // Recording has stopped, but there is no memory left to say so.
  }
  format::BufferHeader* buffer = opened_stream() != nullptr ? opened_stream()->buffer() : nullptr;
  writer.buffer = buffer != nullptr ? buffer : &no_buffer;
}

// The same for a thread that is not busy yet. One that is has been interrupted by a signal handler.
template <class Work>
void guarded(Work work) noexcept {
  const uint16_t scope = writer.scope;
  if (scope == busy) return;
  set_scope(busy);
  attempt(work);
  set_scope(scope);
}

Row* new_row() {
  std::list<Row> made, unused;
  made.emplace_back(process->setup);
  made.front().place = made.begin();
  const std::lock_guard lock(process_mutex);
  unused.swap(process->ended);
  process->prepared.splice(process->prepared.end(), made);
  return &process->prepared.back();
}

// The file is made outside the lock, as that may be slow.
void open_own(Row& row, std::optional<uint64_t> first_clock) {
  row.stream.open(opened_streams++, first_clock);
  const std::lock_guard lock(process_mutex);
  if (state() != State::recording) return row.stream.close();
  process->open.splice(process->open.end(), process->prepared, row.place);
  this_thread.row = &row;
  pthread_setspecific(thread_end, &this_thread);
}

// Null if the thread cannot record.
ThreadStream* own_stream(std::optional<uint64_t> first_clock) {
  if (state() == State::recording && !this_thread.ended && this_thread.row == nullptr)
    open_own(*new_row(), first_clock);
  return opened_stream();
}

// What signal handlers have come across, and could not say; and what has been measured so far.
void describe_losses(ThreadStream& stream, bool is_at_end) {
  if (const char* reason = reason_for_missing_samples(is_at_end);
      *reason != '\0' && process->told_of_samples.exchange(reason) != reason)
    stream.describe(format::Attributes().add(format::attribute::unsampled, reason));
  if (const uint64_t missed = missed_events; process->told_of_missed.exchange(missed) != missed)
    stream.describe(
        format::Attributes().add(format::attribute::missed, static_cast<int64_t>(missed)));
  if (const char* reason = process->setup.journal.reason_for_excess();
      reason != nullptr && !process->told_of_excess.exchange(true))
    notice(variable::keep.name, std::string("a rank's trace is larger than ") +
                                    variable::keep.name + " allows, since " + reason);
  if (is_at_end || are_costs_due())
    stream.describe(describe_costs().add(format::attribute::cpu_quota, process->quota.felt()));
}

// Other keys' destructors may still make calls, so this one waits for the last round.
void end_thread(void* /*unused*/) {
  stop_sampling();
  if (opened_stream() == nullptr) return;
  if (++this_thread.destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
    pthread_setspecific(thread_end, &this_thread);
    return;
  }
  guarded([] {
    Row* row = std::exchange(this_thread.row, nullptr);
    this_thread.ended = true;
    row->stream.close();
    release_paths();
    release_work_stack();
    const std::lock_guard lock(process_mutex);
    if (row->stream.release_buffer()) {
      process->open.erase(row->place);
    } else {
      process->ended.splice(process->ended.end(), process->open, row->place);
    }
  });
}

void end_process(int /*status*/, void* /*unused*/) {
  keep_binaries();
  guarded([] {
    const std::lock_guard lock(process_mutex);
    if (current_state.exchange(State::stopped) != State::recording) return;
    if (opened_streams > 1 && !process->open.empty())
      process->open.front().stream.describe(
          format::Attributes().add(format::attribute::streams, opened_streams));
    if (!process->open.empty()) describe_losses(process->open.front().stream, true);
    for (Row& row : process->open) row.stream.close();
  });
}

// A handler that is added while the libraries' destructors run follows them all, so a library that
// makes calls from its own destructor is still recorded.
[[gnu::destructor]] void queue_end_of_process() {
  if (is_recording_process()) on_exit(end_process, nullptr);
}

// The child shares the parent's mappings and must never write to them.
void leave_parent_alone() {
  if (state() == State::recording)
    current_state = process->is_rank ? State::stopped : State::forked;
  writer.buffer = &no_buffer;
  this_thread = {};
  cpu_watch = {};
  std::construct_at(&costs);
  opened_streams = 0;
  has_runtime = false;
  missed_events = 0;
  ++generation;
  ++code_epoch;
  stop_sampling_in_child();
  ledger::abandon_pool();
  std::construct_at(&process_mutex);  // A thread that the child lacks may hold it.
}

void begin_process(bool is_rank) {
  const bool is_first = process == nullptr;
  process = std::make_unique<Process>(is_rank).release();
  if (is_first) {
    if (const int error = pthread_key_create(&thread_end, end_thread); error != 0)
      fail("cannot watch for the end of threads", error);
    pthread_atfork(nullptr, nullptr, leave_parent_alone);
  }
  current_state = State::recording;
}

void start_as(bool is_rank, std::optional<uint64_t> first_clock) {
  guarded([&] {
    if (const std::lock_guard lock(process_mutex);
        state() == State::idle || (state() == State::forked && is_rank))
      begin_process(is_rank);
    ThreadStream* stream = own_stream(first_clock);
    if (stream == nullptr || !is_rank || std::exchange(process->is_rank, true)) return;
    process->setup.files.become_rank();
    stream->describe(process->setup.launch_attributes());
  });
}

}  // namespace

[[gnu::tls_model("initial-exec")]] constinit thread_local Writer writer{&no_buffer, 0};

State state() noexcept { return current_state.load(std::memory_order_acquire); }

bool is_recording_process() noexcept {
  return state() == State::recording && getpid() == process->pid;
}

int stream_count() noexcept { return opened_streams.load(std::memory_order_relaxed); }

void start(uint64_t first_clock) noexcept { start_as(true, first_clock); }

void start_without_mpi() noexcept {
  start_as(false, read_clock());
  start_sampling();
}

void start_for_runtime() noexcept {
  start_as(false, std::nullopt);
  stop_sampling();
  guarded([] {
    if (ThreadStream* stream = opened_stream()) stream->hand_over();
  });
}

void leave_threads_to_runtime() noexcept { has_runtime = true; }

bool follows_new_threads() noexcept { return opened_stream() != nullptr && !has_runtime; }

bool may_record_in_handler() noexcept {
  return opened_stream() != nullptr && !opened_stream()->has_runtime() && !has_thread_sanitizer();
}

Row* prepare_row(ThreadStart start) noexcept {
  Row* row = nullptr;
  guarded([&] {
    row = new_row();
    row->start = start;
  });
  return row;
}

void discard_row(Row* row) noexcept {
  guarded([&] {
    const std::lock_guard lock(process_mutex);
    process->prepared.erase(row->place);
  });
}

// A signal handler may have recorded something on this thread already.
ThreadStart open_row(Row* row) noexcept {
  guarded([&] {
    if (state() == State::recording && this_thread.row == nullptr) open_own(*row, read_clock());
  });
  start_sampling();
  return row->start;
}

void stop_for_lack_of_memory() noexcept {
  guarded([] { throw std::bad_alloc(); });
}

void stop_for(const char* cause) noexcept {
  guarded([&] { stop(cause, EPROTO); });
}

void report_gap(std::string_view topic, const std::string& sentence) noexcept {
  bool is_new = false;
  guarded([&] { is_new = notice(topic, sentence); });
  if (is_new) describe({{format::attribute::gap, sentence}});
}

format::BufferHeader* make_room(uint32_t bytes) noexcept {
  if (state() != State::recording) {
    writer.buffer = &no_buffer;
    return nullptr;
  }
  attempt([&] {
    ThreadStream* stream = own_stream(read_clock());
    if (stream == nullptr) return;
    stream->make_room(bytes);
    stream->follow_affinity();
    describe_losses(*stream, false);
  });
  return writer.buffer != &no_buffer ? writer.buffer : nullptr;
}

format::BufferHeader* make_room_in_handler(uint32_t bytes) noexcept {
  ThreadStream* stream = opened_stream();
  const int error = stream != nullptr ? stream->make_room_in_handler(bytes) : EBUSY;
  if (error == 0) return writer.buffer = stream->buffer();
  if (error != EBUSY) give_up_samples();
  return nullptr;
}

void note_missed_event() noexcept { ++missed_events; }

void describe(
    std::initializer_list<std::pair<std::string_view, std::string_view>> attributes) noexcept {
  guarded([&] {
    format::Attributes text;
    for (const auto& [key, value] : attributes) text.add(key, value);
    ThreadStream* stream = own_stream(read_clock());
    if (stream != nullptr) stream->describe(text);
  });
}

void note_mpi_call() noexcept {
  if (ThreadStream* stream = opened_stream()) stream->note_mpi_call();
}

void flush() noexcept {
  guarded([] { make_room(UINT32_MAX); });
}

void keep_binaries() noexcept {
  if (state() == State::recording) guarded([] { copy_binaries(process->setup.files); });
}

void all_ranks_have_joined() noexcept {
  if (state() == State::recording) guarded([] { process->setup.files.remove_notes(); });
}

void expect_descendants() noexcept {
  if (state() != State::recording || process->setup.launch.rank >= 0) return;
  guarded([] {
    const Launch now = this_launch();
    if (now.key == process->setup.launch.key) return;
    process->setup.files.open_run_to(now);
    if (ThreadStream* stream = opened_stream())
      stream->describe(format::Attributes().add(format::attribute::launch, now.family_id()));
  });
}

void note_cpu() noexcept {
  if (state() != State::recording) return;
  const KeptErrno kept;
  const int cpu = sched_getcpu();
  if (cpu >= 0 && std::exchange(this_thread.seen_cpu, cpu) != cpu) append(event::CpuSeen{cpu});
}

void affinity_changed() noexcept {
  if (state() != State::recording) return;
  guarded([] {
    if (const std::lock_guard lock(process_mutex); true) {
      for (Row& row : process->open) row.stream.call_for_attention();
    }
    if (ThreadStream* stream = opened_stream()) stream->follow_affinity();
  });
}

}  // namespace weft::record
