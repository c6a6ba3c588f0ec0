// Shields the application from the tracer's slow paths.
#pragma once

#include <pthread.h>

#include <cerrno>

namespace weft::record {

// Keeps errno, and keeps the tracer's system calls from acting as cancellation points.
class Undisturbed {
 public:
  Undisturbed() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
  Undisturbed(const Undisturbed&) = delete;
  Undisturbed& operator=(const Undisturbed&) = delete;
  ~Undisturbed() {
    pthread_setcancelstate(cancel_state_, nullptr);
    errno = errno_;
  }

 private:
  int errno_ = errno;
  int cancel_state_ = 0;
};

}  // namespace weft::record
