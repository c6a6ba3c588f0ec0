// Shields the application from the tracer's slow paths, and those from the application.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <csignal>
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
    pthread_sigmask(SIG_BLOCK, &deferred, &signals_);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  }
  Undisturbed(const Undisturbed&) = delete;
  Undisturbed& operator=(const Undisturbed&) = delete;
  ~Undisturbed() {
    pthread_setcancelstate(cancel_state_, nullptr);
    pthread_sigmask(SIG_SETMASK, &signals_, nullptr);
  }

 private:
  KeptErrno errno_;
  int cancel_state_ = 0;
  sigset_t signals_{};
};

}  // namespace weft::record
