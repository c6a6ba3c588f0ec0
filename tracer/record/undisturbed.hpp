// Shields the application from the tracer's slow paths, and those from the application.
#pragma once

#include <pthread.h>
#include <sys/syscall.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <initializer_list>

namespace weft::record {

class KeptErrno {
 public:
  KeptErrno() = default;
  KeptErrno(const KeptErrno&) = delete;
  KeptErrno& operator=(const KeptErrno&) = delete;
  ~KeptErrno() { errno = errno_; }

 private:
  int errno_ = errno;
};

// It goes past the hook of pthread_sigmask. And a sample that has waited finds the thread in the
// tracer's own code, to which that time belongs.
inline void change_signal_mask(int how, const sigset_t* signals, sigset_t* before) {
#if defined(__x86_64__)
  int64_t result = SYS_rt_sigprocmask;
  register uint64_t size asm("r10") = sizeof(uint64_t);
  asm volatile("syscall"
               : "+a"(result)
               : "D"(how), "S"(signals), "d"(before), "r"(size)
               : "rcx", "r11", "memory");
#else
  asm volatile("mov w0, %w0\n mov x1, %1\n mov x2, %2\n mov x3, 8\n mov x8, %3\n svc 0"
               :
               : "r"(how), "r"(signals), "r"(before), "i"(SYS_rt_sigprocmask)
               : "x0", "x1", "x2", "x3", "x8", "memory");
#endif
}

// Keeps errno, and keeps the tracer's system calls from acting as cancellation points. Signals
// wait, since a handler may never return, and would leave a lock held or a file half written.
class Undisturbed {
 public:
  Undisturbed() {
    sigset_t deferred;
    sigfillset(&deferred);
    // Blocked, a signal that the thread itself causes would kill the process.
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
      sigdelset(&deferred, fault);
    change_signal_mask(SIG_BLOCK, &deferred, &signals_);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  }
  Undisturbed(const Undisturbed&) = delete;
  Undisturbed& operator=(const Undisturbed&) = delete;
  ~Undisturbed() {
    pthread_setcancelstate(cancel_state_, nullptr);
    change_signal_mask(SIG_SETMASK, &signals_, nullptr);
  }

 private:
  KeptErrno errno_;
  int cancel_state_ = 0;
  sigset_t signals_{};
};

}  // namespace weft::record
