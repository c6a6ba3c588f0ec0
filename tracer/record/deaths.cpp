#include "tracer/record/deaths.hpp"

#include <unistd.h>

#include <algorithm>

#include "tracer/record/append.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/sampler.hpp"
#include "tracer/record/sanitizers.hpp"
#include "tracer/record/thread_id.hpp"
#include "tracer/record/undisturbed.hpp"

namespace weft::record {
namespace {

constexpr std::array crash_signals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

constinit std::atomic<bool> has_died = false;

bool has_default_action(int signal) {
  struct sigaction present {};
  return __sigaction(signal, nullptr, &present) == 0 && present.sa_handler == SIG_DFL;
}

// The kernel has restored the default action. The signal is sent again, and stays blocked until
// this returns, so a core dump shows the thread as it was.
void handle_crash(int signal, siginfo_t* cause, void* /*context*/) {
  note_death({signal, 0});
  syscall(SYS_rt_tgsigqueueinfo, getpid(), thread_id(), signal, cause);
}

}  // namespace

// Every record leaves more room than this takes, so it needs no flush.
void note_death(event::Death death) noexcept {
  const uint16_t scope = writer.scope;
  if (scope == busy || !is_recording_process() || room_in(writer.buffer) < room_for_a_record / 2 ||
      has_died.exchange(true))
    return;
  set_scope(busy);
  put_event(writer.buffer, event::Death::code, fields_of(death), {}, now);
  set_scope(scope);
}

void watch_for_crashes() noexcept {
  if (has_thread_sanitizer()) return;
  struct sigaction action {};
  action.sa_sigaction = handle_crash;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
  sigfillset(&action.sa_mask);
  for (const int signal : crash_signals) {
    if (has_default_action(signal)) __sigaction(signal, &action, nullptr);
  }
}

bool is_crash_handler(sighandler_t handler) noexcept {
  return reinterpret_cast<void*>(handler) == reinterpret_cast<void*>(handle_crash);
}

void before_raising(int signal) noexcept {
  const KeptErrno kept;
  if (std::ranges::count(crash_signals, signal) > 0 && has_default_action(signal))
    note_death({signal, 0});
}

}  // namespace weft::record
