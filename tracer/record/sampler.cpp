#include "tracer/record/sampler.hpp"

#include <sys/auxv.h>
#include <sys/utsname.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "tracer/format/pages.hpp"
#include "tracer/record/append.hpp"
#include "tracer/record/file_calls.hpp"
#include "tracer/record/own_cost.hpp"
#include "tracer/record/paths.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/sample_timer.hpp"
#include "tracer/record/settings.hpp"
#include "tracer/record/undisturbed.hpp"
#include "tracer/record/work_stack.hpp"

namespace weft::record {
namespace {

// The kernel puts a signal's frame on one stack, and the handler works on another. So a signal
// stack of the program's need not be large. Its handlers can come to run on ours, hence the size.
struct SampledThread {
  std::array<std::byte, 64 << 10> guard;
  std::array<std::byte, 128 << 10> signal_stack;

  SampleTimer timer;
  std::atomic<int64_t> counted_time;
  bool is_blocked, was_ever_blocked, has_small_stack, has_given_up;
  SampledThread *next, **link_to_it;
};

struct OwnSampling {
  SampledThread* sampled = nullptr;
  bool has_started = false;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local OwnSampling own_sampling;

// Whoever holds the mutex is Undisturbed.
struct Sampling {
  std::mutex mutex;
  bool has_started = false;
  std::atomic<bool> is_on = false;
  std::atomic<pid_t> pid = 0;
  int64_t period = 0;
  struct sigaction programs_action {};
  SampledThread* threads = nullptr;
  // CPU time from before the timers, and of sampled threads that have ended.
  int64_t past_time = 0;
  std::atomic<const char*> missing = "";
};
constinit Sampling sampling;

// The child of a vfork shares all of this memory, and has no timers.
bool is_sampling() { return sampling.is_on && sampling.pid == getpid(); }

// Only these kernels fire the timer on the way back to user mode, where it interrupts no system
// call: they have CONFIG_POSIX_CPU_TIMERS_TASK_WORK.
bool is_timer_harmless() {
  utsname system{};
  uname(&system);
  char* rest = nullptr;
  const int64_t major = std::strtol(system.release, &rest, 10);
  const std::pair version(major, std::strtol(rest + 1, nullptr, 10));
  return std::string_view(system.machine) == "x86_64" && version >= decltype(version)(5, 9);
}

bool has_handler(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

unwind::Registers registers_of(const mcontext_t& saved) {
#if defined(__x86_64__)
  const auto value = [&](int index) { return static_cast<uint64_t>(saved.gregs[index]); };
  return {value(REG_RIP), value(REG_RSP), value(REG_RBP)};
#else
  return {saved.pc, saved.sp, saved.regs[29], saved.regs[30]};
#endif
}

void take_sample(const unwind::Registers& registers, int64_t time) noexcept {
  const KeptErrno kept;
  set_scope(busy);
  on_work_stack([&] {
    const uint64_t start = read_nanoseconds();
    record_sample(registers, static_cast<uint32_t>(std::min<int64_t>(time / 1000, UINT32_MAX)));
    costs.samples.add_since(start);
  });
  set_scope(0);
}

// A thread that can be cancelled at any time may be at the last line. So it has nothing to destroy.
void handle_signal(int /*signal*/, siginfo_t* signal, void* context) {
  SampledThread* thread = own_sampling.sampled;
  if (thread == nullptr || !thread->timer.has_sent(*signal)) return;
  // The timer fires on the kernel's tick, which may be slower.
  const int64_t time = sampling.period * (int64_t{signal->si_overrun} + 1);
  thread->counted_time.fetch_add(time, std::memory_order_relaxed);
  if (writer.scope != 0 || is_paused || is_in_file_call() || state() != State::recording) return;
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  take_sample(registers_of(static_cast<ucontext_t*>(context)->uc_mcontext), time);
  pthread_setcancelstate(cancel_state, nullptr);
}

// Returns the rate, or 0.
int start_in_process() {
  const int rate = number_setting(variable::sample, 0, 10'000);
  __sigaction(sample_signal, nullptr, &sampling.programs_action);
  if (rate == 0) return 0;
  if (std::getenv(variable::sample.name) == nullptr && !is_timer_harmless()) {
    sampling.missing =
        "on this kernel a sample could interrupt a system call, so it takes `--sample 200`";
    return 0;
  }
  if (has_handler(sampling.programs_action)) {
    sampling.missing = "the program handles SIGURG itself";
    return 0;
  }
  struct sigaction action {};
  action.sa_sigaction = handle_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  std::memset(&action.sa_mask, 0xff, sizeof action.sa_mask);  // The C library's own signals too.
  __sigaction(sample_signal, &action, nullptr);
  sampling.period = 1'000'000'000 / rate;
  sampling.past_time = static_cast<int64_t>(read_nanoseconds(CLOCK_PROCESS_CPUTIME_ID) -
                                            read_nanoseconds(CLOCK_THREAD_CPUTIME_ID));
  sampling.pid = getpid();
  sampling.is_on = true;
  return rate;
}

stack_t present_signal_stack() {
  stack_t stack{};
  syscall(SYS_sigaltstack, nullptr, &stack);
  return stack;
}

// The program's must hold the frame of one of its own signals, and that of a sample on top.
void fit_signal_stack(SampledThread& thread) {
  stack_t stack = present_signal_stack();
  if ((stack.ss_flags & SS_DISABLE) != 0) {
    stack = {thread.signal_stack.data(), 0, thread.signal_stack.size()};
    if (syscall(SYS_sigaltstack, &stack, nullptr) != 0) stack.ss_size = 0;
  }
  constexpr uint64_t size_of_frame = 51;  // AT_MINSIGSTKSZ, which older kernels lack.
  thread.has_small_stack = stack.ss_size < 3 * std::max<size_t>(getauxval(size_of_frame), 4096);
}

void remove_signal_stack(const SampledThread& thread) {
  const stack_t none{.ss_flags = SS_DISABLE};
  if (present_signal_stack().ss_sp == thread.signal_stack.data())
    syscall(SYS_sigaltstack, &none, nullptr);
}

void run_if_safe(const SampledThread& thread) {
  if (thread.is_blocked || thread.has_small_stack || thread.has_given_up) return;
  thread.timer.run();
  if (!sampling.is_on) thread.timer.halt();  // Another thread has just given the signal away.
}

void check_coverage(const SampledThread& thread) {
  const int64_t time = thread.timer.cpu_time(), missed = time - thread.counted_time;
  if (!sampling.is_on || thread.has_given_up ||
      missed < std::max(time / 10, 100'000'000 + sampling.period))
    return;
  if (thread.has_small_stack)
    sampling.missing = "a thread's signal stack is too small for them";
  else if (thread.was_ever_blocked)
    sampling.missing = "a thread blocks SIGURG while it computes";
  else  // The kernel checks a CPU timer only at a tick that finds its thread running.
    sampling.missing = "a thread ran only between the kernel's ticks, as it can on a shared core";
}

void check_other_threads() {
  int64_t sampled = 0;
  for (const SampledThread* thread = sampling.threads; thread != nullptr; thread = thread->next)
    sampled += thread->timer.cpu_time();
  const auto all = static_cast<int64_t>(read_nanoseconds(CLOCK_PROCESS_CPUTIME_ID));
  if (sampling.is_on &&
      all - sampling.past_time - sampled > std::max<int64_t>(all / 10, 100'000'000))
    sampling.missing =
        "threads without a row compute too, such as those that are older than MPI_Init";
}

void start_in_thread(bool is_blocked) {
  SampledThread* thread = map_pages<SampledThread>();
  if (thread == nullptr || !thread->timer.create(sample_signal, sampling.period)) {
    sampling.missing = "a thread got no timer, or no memory";
    return unmap_pages(thread);
  }
  mprotect(thread->guard.data(), thread->guard.size(), PROT_NONE);
  thread->link_to_it = &sampling.threads;
  thread->next = std::exchange(sampling.threads, thread);
  if (thread->next != nullptr) thread->next->link_to_it = &thread->next;
  thread->is_blocked = thread->was_ever_blocked = is_blocked;
  // What it has spent so far, as in MPI_Init, is not missing.
  sampling.past_time += static_cast<int64_t>(read_nanoseconds(CLOCK_THREAD_CPUTIME_ID));
  own_sampling.sampled = thread;
  fit_signal_stack(*thread);
  run_if_safe(*thread);
}

// To ignore a signal discards it wherever it is pending.
void give_signal_away() {
  sampling.is_on = false;
  sampling.missing = "the program has taken SIGURG for itself";
  for (const SampledThread* thread = sampling.threads; thread != nullptr; thread = thread->next)
    thread->timer.halt();
  struct sigaction ignore {};
  ignore.sa_handler = SIG_IGN;
  __sigaction(sample_signal, &ignore, nullptr);
  __sigaction(sample_signal, &sampling.programs_action, nullptr);
}

}  // namespace

void start_sampling() noexcept {
  if (own_sampling.has_started || !may_record_in_handler()) return;
  own_sampling.has_started = true;
  sigset_t blocked{};
  change_signal_mask(SIG_BLOCK, nullptr, &blocked);
  const Undisturbed undisturbed;
  std::optional<int> rate;
  try {
    if (const std::lock_guard lock(sampling.mutex); true) {
      if (!std::exchange(sampling.has_started, true)) rate = start_in_process();
      if (sampling.is_on) start_in_thread(sigismember(&blocked, sample_signal) != 0);
    }
    if (rate)
      describe({{format::attribute::sample_rate, std::to_string(*rate)},
                {format::attribute::unsampled, sampling.missing.load()}});
  } catch (const std::bad_alloc&) {
    stop_for_lack_of_memory();
  }
}

void stop_sampling() noexcept {
  own_sampling.has_started = true;
  if (own_sampling.sampled == nullptr) return;
  const Undisturbed undisturbed;
  SampledThread* thread = std::exchange(own_sampling.sampled, nullptr);
  const std::lock_guard lock(sampling.mutex);
  check_coverage(*thread);
  sampling.past_time += thread->timer.cpu_time();
  thread->timer.destroy();
  *thread->link_to_it = thread->next;
  if (thread->next != nullptr) thread->next->link_to_it = thread->link_to_it;
  remove_signal_stack(*thread);
  if (present_signal_stack().ss_sp != thread->signal_stack.data()) unmap_pages(thread);
}

void stop_sampling_in_child() noexcept {
  if (sampling.is_on) __sigaction(sample_signal, &sampling.programs_action, nullptr);
  if (own_sampling.sampled != nullptr) remove_signal_stack(*own_sampling.sampled);
  own_sampling = {};
  std::construct_at(&sampling);
}

void give_up_samples() noexcept {
  if (own_sampling.sampled == nullptr) return;
  sampling.missing = "a thread could not store them";
  own_sampling.sampled->has_given_up = true;
  own_sampling.sampled->timer.halt();
}

const char* reason_for_missing_samples(bool is_at_end) noexcept {
  if (is_at_end) {
    const std::lock_guard lock(sampling.mutex);
    for (const SampledThread* thread = sampling.threads; thread != nullptr; thread = thread->next)
      check_coverage(*thread);
    check_other_threads();
  }
  return sampling.missing;
}

void before_blocking_sample_signal() noexcept {
  SampledThread* thread = own_sampling.sampled;
  if (thread == nullptr || thread->is_blocked || !is_sampling()) return;
  const KeptErrno kept;
  thread->timer.hold();
  thread->is_blocked = thread->was_ever_blocked = true;
}

void after_unblocking_sample_signal() noexcept {
  SampledThread* thread = own_sampling.sampled;
  if (thread == nullptr || !thread->is_blocked || !is_sampling()) return;
  const KeptErrno kept;
  thread->is_blocked = false;
  run_if_safe(*thread);
}

bool answer_sigaction(const struct sigaction* action, struct sigaction* before) noexcept {
  if (!is_sampling()) return false;
  const Undisturbed undisturbed;
  const std::lock_guard lock(sampling.mutex);
  if (sampling.is_on && action != nullptr && has_handler(*action)) give_signal_away();
  if (!sampling.is_on) return false;
  const struct sigaction earlier = sampling.programs_action;
  if (action != nullptr) sampling.programs_action = *action;
  if (before != nullptr) *before = earlier;
  return true;
}

int change_signal_stack(const stack_t* stack, stack_t* before,
                        int (*change)(const stack_t*, stack_t*)) noexcept {
  SampledThread* thread = own_sampling.sampled;
  if (thread == nullptr || sampling.pid != getpid()) return change(stack, before);
  if (stack != nullptr) thread->timer.hold();
  const int result = change(stack, before);
  const KeptErrno kept;
  if (result == 0 && before != nullptr && before->ss_sp == thread->signal_stack.data())
    *before = {.ss_flags = SS_DISABLE};
  if (stack == nullptr || !sampling.is_on) return result;
  fit_signal_stack(*thread);
  run_if_safe(*thread);
  return result;
}

}  // namespace weft::record
