#include "tracer/record/recorder.hpp"

#include <climits>
#include <cstdlib>
#include <list>

#include "tracer/record/append.hpp"
#include "tracer/record/failure.hpp"
#include "tracer/record/modules.hpp"
#include "tracer/record/notice.hpp"
#include "tracer/record/process_setup.hpp"
#include "tracer/record/run_folder.hpp"
#include "tracer/record/undisturbed.hpp"

namespace weft::record {
namespace {

constinit format::BufferHeader no_buffer;

struct Thread {
  ThreadStream* stream = nullptr;
  bool ended = false;
  int destructor_rounds = 0;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Thread this_thread;

// Never destroyed: other threads may record until the process is gone.
struct Process {
  explicit Process(bool is_rank) : setup(is_rank) {}

  ProcessSetup setup;
  pid_t pid = getpid();
  pthread_key_t thread_end{};
  std::list<ThreadStream> streams;
};
constinit Process* process = nullptr;
constinit std::mutex process_mutex;
constinit std::atomic<State> current_state = State::idle;
constinit std::atomic<bool> has_runtime = false;
constinit std::atomic<int> opened_streams = 0;

// The buffer files stay, so everything that was published still converts.
void stop(const std::string& cause, int error) {
  if (current_state.exchange(State::stopped) == State::recording) {
    const std::lock_guard lock(process_mutex);
    for (ThreadStream& stream : process->streams) {
      stream.buffer()->stop_errno = static_cast<uint8_t>(error);
      stream.call_for_attention();
    }
  }
  notice("stop", cause + "; recording stops and the program goes on (the trace folder is set by " +
                     variable::dir.name + ")");
}

// Every way into the recorder passes through here, on a busy thread.
template <class Work>
void attempt(Work work) noexcept {
  const Undisturbed undisturbed;
  try {
    try {
      work();
    } catch (const std::system_error& error) {
      stop(error.what(), error.code().value());
    } catch (const std::bad_alloc&) {
      stop("out of memory", ENOMEM);
    }
  } catch (const std::bad_alloc&) {
    // Recording has stopped, but there is no memory left to say so.
  }
  const bool records = this_thread.stream != nullptr && state() == State::recording;
  writer.buffer = records ? this_thread.stream->buffer() : &no_buffer;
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

// Null if the thread cannot record. The files are made outside the lock, as that may be slow.
ThreadStream* own_stream(std::optional<uint64_t> first_clock) {
  if (state() != State::recording || this_thread.ended) return nullptr;
  if (this_thread.stream != nullptr) return this_thread.stream;
  std::list<ThreadStream> opened;
  opened.emplace_back(process->setup.for_thread(opened_streams++, first_clock));
  const std::lock_guard lock(process_mutex);
  if (state() != State::recording) {
    opened.back().close();
    return nullptr;
  }
  this_thread.stream = &opened.back();
  process->streams.splice(process->streams.end(), opened);
  pthread_setspecific(process->thread_end, &this_thread);
  return this_thread.stream;
}

// Other keys' destructors may still make calls, so this one waits for the last round.
void end_thread(void* /*unused*/) {
  if (state() != State::recording) return;
  if (++this_thread.destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
    pthread_setspecific(process->thread_end, &this_thread);
    return;
  }
  guarded([] {
    ThreadStream* stream = std::exchange(this_thread.stream, nullptr);
    this_thread.ended = true;
    stream->close();
    const std::lock_guard lock(process_mutex);
    process->streams.remove_if([&](const ThreadStream& other) { return &other == stream; });
  });
}

void end_process(int /*status*/, void* /*unused*/) {
  guarded([] {
    const std::lock_guard lock(process_mutex);
    if (current_state.exchange(State::stopped) != State::recording) return;
    if (opened_streams > 1 && !process->streams.empty())
      process->streams.front().describe(
          format::Attributes().add(format::attribute::streams, opened_streams));
    for (ThreadStream& stream : process->streams) stream.close();
  });
}

// A handler that is added while the libraries' destructors run follows them all, so a library that
// makes calls from its own destructor is still recorded.
[[gnu::destructor]] void queue_end_of_process() {
  if (state() == State::recording && getpid() == process->pid) on_exit(end_process, nullptr);
}

// The child shares the parent's mappings and must never write to them.
void leave_parent_alone() {
  current_state = State::stopped;
  writer.buffer = &no_buffer;
  this_thread.stream = nullptr;
}

void start_as(bool is_rank, std::optional<uint64_t> first_clock) {
  guarded([&] {
    if (const std::lock_guard lock(process_mutex); state() == State::idle) {
      process = std::make_unique<Process>(is_rank).release();
      if (const int error = pthread_key_create(&process->thread_end, end_thread); error != 0) {
        fail("cannot watch for the end of threads", error);
      }
      pthread_atfork(nullptr, nullptr, leave_parent_alone);
      current_state = State::recording;
    }
    own_stream(first_clock);
  });
}

}  // namespace

[[gnu::tls_model("initial-exec")]] constinit thread_local Writer writer{&no_buffer, 0};

State state() noexcept { return current_state.load(std::memory_order_acquire); }

int stream_count() noexcept { return opened_streams.load(std::memory_order_relaxed); }

void start(uint64_t first_clock) noexcept { start_as(true, first_clock); }

void start_without_mpi() noexcept { start_as(is_loaded("libmpi"), read_clock()); }

void start_for_runtime() noexcept {
  start_as(is_loaded("libmpi"), std::nullopt);
  guarded([] {
    if (this_thread.stream != nullptr && state() == State::recording)
      this_thread.stream->hand_over();
  });
}

void leave_threads_to_runtime() noexcept { has_runtime = true; }

bool follows_new_threads() noexcept {
  return state() == State::recording && !has_runtime && this_thread.stream != nullptr;
}

void open_stream() noexcept {
  guarded([] { own_stream(read_clock()); });
}

void stop_for_lack_of_memory() noexcept {
  guarded([] { throw std::bad_alloc(); });
}

format::BufferHeader* make_room(uint32_t bytes, bool is_between_calls) noexcept {
  if (state() != State::recording) {
    writer.buffer = &no_buffer;
    return nullptr;
  }
  attempt([&] {
    if (ThreadStream* stream = own_stream(read_clock())) stream->make_room(bytes, is_between_calls);
  });
  return writer.buffer != &no_buffer ? writer.buffer : nullptr;
}

void describe(
    std::initializer_list<std::pair<std::string_view, std::string_view>> attributes) noexcept {
  guarded([&] {
    format::Attributes text;
    for (const auto& [key, value] : attributes) text.add(key, value);
    ThreadStream* stream = own_stream(read_clock());
    if (stream != nullptr) stream->describe(text);
  });
}

void add_landmark(const format::Landmark& landmark) noexcept {
  guarded([&] {
    if (this_thread.stream != nullptr && state() == State::recording)
      this_thread.stream->add(landmark);
  });
}

void flush() noexcept {
  guarded([] { make_room(UINT32_MAX); });
}

void expect_spawned_jobs() noexcept {
  if (state() == State::recording)
    guarded([] { open_run_to(process->setup.stem(), this_launch()); });
}

void affinity_changed() noexcept {
  if (state() != State::recording) return;
  guarded([] {
    if (const std::lock_guard lock(process_mutex); true) {
      for (ThreadStream& stream : process->streams) stream.call_for_attention();
    }
    if (this_thread.stream != nullptr) this_thread.stream->make_room(0);
  });
}

}  // namespace weft::record
