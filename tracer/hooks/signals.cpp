// Keeps the tracer's signal handlers and their stack out of the program's way and out of its sight.
// TSan calls them before it can run instrumented code, and takes no samples.
#ifndef WEFT_THREAD_SANITIZER
#include <csignal>

#include "tracer/hooks/next_function.hpp"
#include "tracer/record/deaths.hpp"
#include "tracer/record/sampler.hpp"

extern "C" [[gnu::visibility("default")]] sighandler_t bsd_signal(int number,
                                                                  sighandler_t handler) noexcept;

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
WEFT_FIND_NEXT(raise);
WEFT_FIND_NEXT(sigaction);
WEFT_FIND_NEXT(signal);
WEFT_FIND_NEXT(bsd_signal);
WEFT_FIND_NEXT(sysv_signal);
WEFT_FIND_NEXT(__sysv_signal);
WEFT_FIND_NEXT(sigset);
WEFT_FIND_NEXT(sigaltstack);
WEFT_FIND_NEXT(sigprocmask);
WEFT_FIND_NEXT(pthread_sigmask);

namespace weft {
namespace {

using record::sample_signal;

sighandler_t set_handler(int number, sighandler_t handler, decltype(&signal) next) {
  struct sigaction action {
  }, before{};
  action.sa_handler = handler;
  if (number == sample_signal && record::answer_sigaction(&action, &before))
    return before.sa_handler;
  const sighandler_t earlier = next(number, handler);
  return record::is_crash_handler(earlier) ? SIG_DFL : earlier;
}

// A signal that waited while it was blocked could reach sigwait, or interrupt ppoll.
int set_mask(int how, const sigset_t* signals, sigset_t* before, decltype(&sigprocmask) next) {
  if (signals == nullptr) return next(how, signals, before);
  const bool is_named = sigismember(signals, sample_signal) == 1;
  if (is_named && (how == SIG_BLOCK || how == SIG_SETMASK)) record::before_blocking_sample_signal();
  const int result = next(how, signals, before);
  if (how == (is_named ? SIG_UNBLOCK : SIG_SETMASK)) record::after_unblocking_sample_signal();
  return result;
}

}  // namespace
}  // namespace weft

#define WEFT_HOOK_SIGNAL(function)                                   \
  sighandler_t function(int number, sighandler_t handler) noexcept { \
    return weft::set_handler(number, handler, WEFT_NEXT(function));  \
  }

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" {

WEFT_HOOK_SIGNAL(signal)
WEFT_HOOK_SIGNAL(bsd_signal)
WEFT_HOOK_SIGNAL(sysv_signal)
WEFT_HOOK_SIGNAL(__sysv_signal)
WEFT_HOOK_SIGNAL(sigset)

int sigaction(int number, const struct sigaction* action, struct sigaction* before) noexcept {
  if (number == weft::sample_signal && weft::record::answer_sigaction(action, before)) return 0;
  const int result = WEFT_NEXT(sigaction)(number, action, before);
  if (result == 0 && before != nullptr && weft::record::is_crash_handler(before->sa_handler))
    *before = {};
  return result;
}

int raise(int number) noexcept {
  weft::record::before_raising(number);
  return WEFT_NEXT(raise)(number);
}

int sigaltstack(const stack_t* stack, stack_t* before) noexcept {
  return weft::record::change_signal_stack(stack, before, WEFT_NEXT(sigaltstack));
}

int sigprocmask(int how, const sigset_t* signals, sigset_t* before) noexcept {
  return weft::set_mask(how, signals, before, WEFT_NEXT(sigprocmask));
}

int pthread_sigmask(int how, const sigset_t* signals, sigset_t* before) noexcept {
  return weft::set_mask(how, signals, before, WEFT_NEXT(pthread_sigmask));
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
#endif
