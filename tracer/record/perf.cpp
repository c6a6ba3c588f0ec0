#include "tracer/record/perf.hpp"

#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <functional>
#include <memory>

#include "tracer/record/append.hpp"
#include "tracer/record/descriptor.hpp"
#include "tracer/record/notice.hpp"
#include "tracer/record/own_cost.hpp"
#include "tracer/record/process_state.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/settings.hpp"
#include "tracer/record/undisturbed.hpp"

namespace weft::record {
namespace {

struct Counter {
  std::string_view name;
  uint32_t type;
  uint64_t config;
};

constexpr std::array<Counter, 8> counters = {{
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
}};

// For the calling thread, in user space only, which needs no privilege. -1 after a notice.
int open_event(std::string_view name, perf_event_attr event) {
  event.size = sizeof event;
  event.exclude_kernel = event.exclude_hv = 1;
  const auto file =
      static_cast<int>(syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
  if (file >= 0) return file;
  const char* advice = errno == EACCES || errno == EPERM
                           ? " (kernel.perf_event_paranoid must be 2 or less)"
                       : errno == ENOENT ? " (this machine has no such counter)"
                                         : "";
  notice(name, std::string(variable::perf.name) + ": the kernel refuses " + std::string(name) +
                   ": " + std::strerror(errno) + advice);
  return -1;
}

// Pinned, a counter either counts all the time or fails; it is never scaled in silence.
int open_counter(const Counter& counter) {
  perf_event_attr event{.type = counter.type, .config = counter.config};
  event.pinned = 1;
  return open_event(counter.name, event);
}

struct Request {
  bool switches = false;
  std::array<const Counter*, counters.size()> chosen{};
  size_t count = 0;

  Request() {
    const KeptErrno kept;
    for (const std::string& word : list_setting(variable::perf)) {
      const Counter* counter = std::ranges::find(counters, word, &Counter::name);
      if (word == "switches") {
        switches = true;
      } else if (counter == counters.end()) {
        notice(word,
               std::string(variable::perf.name) + ": " + word + " is unknown, and is ignored");
      } else if (const int trial =
                     std::ranges::count(chosen, counter) == 0 ? open_counter(*counter) : -1;
                 trial >= 0) {
        close(trial);
        chosen[count++] = counter;
      }
    }
  }
};

const Request& request() {
  static const Request asked;
  return asked;
}

// The program may close the descriptor and use its number again, so each use first asks for the
// event's id. None of these system calls is a cancellation point.
class OpenCounter {
 public:
  OpenCounter() = default;
  OpenCounter(const OpenCounter&) = delete;
  OpenCounter& operator=(const OpenCounter&) = delete;
  ~OpenCounter() {
    if (is_own()) close(file_);
  }

  void open(const Counter& counter) {
    counter_ = &counter;
    file_ = Descriptor(open_counter(counter)).release();  // Moved clear of 0 to 2.
    if (file_ >= 0 && ioctl(file_, PERF_EVENT_IOC_ID, &id_) != 0) close(std::exchange(file_, -1));
    if (file_ < 0) report("cannot be opened for a thread");
  }

  // False if the count has a gap since the last read.
  bool read(int64_t& value) {
    if (file_ < 0) return false;
    if (!is_own()) {
      const Undisturbed undisturbed;
      report("was closed by the program");
      open(*counter_);
      return false;
    }
    if (syscall(SYS_read, file_, &value, sizeof value) == sizeof value) return true;
    // A pinned counter that loses its place to another reads as empty until it is enabled again.
    const Undisturbed undisturbed;
    report("was taken away by the kernel, for another user of the CPU's counters");
    ioctl(file_, PERF_EVENT_IOC_ENABLE, 0);
    return false;
  }

 private:
  bool is_own() const {
    uint64_t id = 0;
    return file_ >= 0 && ioctl(file_, PERF_EVENT_IOC_ID, &id) == 0 && id == id_;
  }

  void report(const std::string& what) const {
    report_gap(what, std::string(variable::perf.name) + ": the counter " +
                         std::string(counter_->name) + " " + what +
                         ", so some compute bursts have no counts");
  }

  const Counter* counter_ = nullptr;
  int file_ = -1;
  uint64_t id_ = 0;
};

uint64_t latest_or(uint64_t clock) {
  const uint64_t latest = last_clock(writer.buffer);
  return latest != 0 ? latest : clock;
}

class ThreadPerf {
 public:
  ThreadPerf() {
    std::string names;
    for (size_t i = 0; i < request().count; ++i) {
      counters_[i].open(*request().chosen[i]);
      names += std::string(i > 0 ? "," : "") + std::string(request().chosen[i]->name);
    }
    if (!names.empty())
      describe({{format::attribute::counters, names}, {format::attribute::counts_calls, "1"}});
    if (request().switches) open_log();
  }
  ThreadPerf(const ThreadPerf&) = delete;
  ThreadPerf& operator=(const ThreadPerf&) = delete;
  ~ThreadPerf() {
    collect();
    if (log_ != nullptr) munmap(log_, log_size());
  }

  // A forked child has its parent's counters, and no log.
  bool is_inherited() const { return generation_ != generation; }

  // Records the counts since the last time. The first are zeros, which show where counting starts.
  uint64_t count(Code code, uint64_t clock) {
    Values counts = start_;
    const bool is_first = !std::exchange(has_counted_, true), had_start = has_start_;
    const uint64_t start = read_nanoseconds();
    has_start_ = read_into(start_);
    costs.counters.add_since(start);
    if (!has_start_ || !(had_start || is_first)) return clock;
    for (size_t i = 0; i < request().count; ++i) counts[i] = is_first ? 0 : start_[i] - counts[i];
    append(code, std::as_bytes(std::span(counts).first(request().count)), {}, clock);
    return latest_or(clock);
  }

  // The switches lie in the past, so they go into an unordered region.
  void collect() {
    if (log_ == nullptr) return;
    const uint64_t head = __atomic_load_n(&log_->data_head, __ATOMIC_ACQUIRE);
    if (log_->data_tail == head) return;
    const Undisturbed undisturbed;
    append(event::UnorderedBegin{});
    for (uint64_t at = log_->data_tail; at < head;) {
      const auto header = std::bit_cast<perf_event_header>(word_at(at));
      const bool out = (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
      if (header.type == PERF_RECORD_SWITCH && out != is_out_) {
        append(code_of(out ? "KCO" : "KCI"), {}, {}, last_switch_ = word_at(at + sizeof header));
        is_out_ = out;
      } else if (header.type == PERF_RECORD_LOST) {
        notice("lost switches",
               "some context switches are missing: too many came between two calls");
      }
      at += std::max<size_t>(header.size, sizeof header);
    }
    // The thread is running now, so if it seems to be out, its return was lost.
    if (std::exchange(is_out_, false)) append(code_of("KCI"), {}, {}, last_switch_);
    __atomic_store_n(&log_->data_tail, head, __ATOMIC_RELEASE);
    append(event::UnorderedEnd{});
  }

 private:
  using Values = std::array<int64_t, counters.size()>;

  static size_t log_size() { return (128 << 10) + getpagesize(); }

  void open_log() {
    perf_event_attr event{
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .sample_type = PERF_SAMPLE_TIME};
    event.context_switch = event.sample_id_all = event.use_clockid = 1;
    event.clockid = CLOCK_MONOTONIC;
    const int file = open_event("switches", event);
    if (file < 0) return;
    void* mapping = mmap(nullptr, log_size(), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (mapping == MAP_FAILED) {
      notice("switches", "cannot log context switches: raise kernel.perf_event_mlock_kb");
      return;
    }
    log_ = static_cast<perf_event_mmap_page*>(mapping);
    describe({{format::attribute::ovni, R"({"ovni":{"require":{"kernel":"1.0.0"}}})"}});
  }

  uint64_t word_at(uint64_t position) const {
    return reinterpret_cast<const uint64_t*>(
        log_)[(log_->data_offset + position % log_->data_size) / sizeof(uint64_t)];
  }

  bool read_into(Values& values) {
    size_t read = 0;
    for (size_t i = 0; i < request().count; ++i) read += counters_[i].read(values[i]) ? 1 : 0;
    return read > 0 && read == request().count;
  }

  int generation_ = generation;
  std::array<OpenCounter, counters.size()> counters_;
  Values start_{};
  bool has_start_ = false, has_counted_ = false, is_out_ = false;
  uint64_t last_switch_ = 0;
  perf_event_mmap_page* log_ = nullptr;
};

// Null if there is no memory for it.
ThreadPerf* own_perf() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* own) {
      if (auto* perf = static_cast<ThreadPerf*>(own); !perf->is_inherited()) delete perf;
    });
    return made;
  }();
  auto* own = static_cast<ThreadPerf*>(pthread_getspecific(key));
  if (own == nullptr || own->is_inherited()) {
    const Undisturbed undisturbed;
    pthread_setspecific(key, own = new (std::nothrow) ThreadPerf);
  }
  return own;
}

void with_own_perf(auto action) {
  if (state() != State::recording || !wants_perf()) return;
  const KeptErrno kept;
  if (ThreadPerf* own = own_perf()) std::invoke(action, *own);
}

}  // namespace

bool wants_perf() { return request().switches || request().count > 0; }

void collect_context_switches() { with_own_perf(&ThreadPerf::collect); }

uint64_t end_burst(uint64_t clock) {
  collect_context_switches();
  with_own_perf([&](ThreadPerf& own) { clock = own.count(event::BurstCounters::code, clock); });
  return clock;
}

uint64_t split_burst() {
  uint64_t clock = now;
  if (writer.scope == 0 && state() == State::recording && request().count > 0)
    with_own_perf([&](ThreadPerf& own) { clock = own.count(event::BurstCounters::code, clock); });
  return clock;
}

void begin_burst() {
  with_own_perf([](ThreadPerf& own) { own.count(event::CallCounters::code, latest_or(now)); });
  collect_context_switches();
}

}  // namespace weft::record
