// A timer on one thread's CPU time, which sends that thread a signal.
#pragma once

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <ctime>

#include "tracer/record/clock.hpp"
#include "tracer/record/thread_id.hpp"

namespace weft::record {

// It makes the system calls itself: older C libraries keep theirs in librt, and allocate.
class SampleTimer {
 public:
  // For the calling thread. The signal carries the timer's address.
  bool create(int signal, int64_t period) {
    sigevent event{
        .sigev_value = {.sival_ptr = this}, .sigev_signo = signal, .sigev_notify = SIGEV_THREAD_ID};
    event._sigev_un._tid = thread_id();
    period_ = left_ = {period / second, period % second};
    if (pthread_getcpuclockid(pthread_self(), &clock_) != 0) return false;
    created_at_ = read_nanoseconds(clock_);
    return syscall(SYS_timer_create, clock_, &event, &id_) == 0;
  }
  void destroy() const { syscall(SYS_timer_delete, id_); }

  // It goes on from where it was held, or else frequent holds would keep it from firing.
  void run() const {
    const itimerspec setting{period_, left_};
    syscall(SYS_timer_settime, id_, 0, &setting, nullptr);
  }
  void hold() {
    itimerspec before{};
    halt(&before);
    if (before.it_value.tv_sec != 0 || before.it_value.tv_nsec != 0) left_ = before.it_value;
  }
  // From any thread.
  void halt(itimerspec* before = nullptr) const {
    const itimerspec never{};
    syscall(SYS_timer_settime, id_, 0, &never, before);
  }

  bool has_sent(const siginfo_t& signal) const {
    return signal.si_code == SI_TIMER && signal.si_value.sival_ptr == this;
  }
  // The thread's, since the timer was created.
  int64_t cpu_time() const { return static_cast<int64_t>(read_nanoseconds(clock_) - created_at_); }

 private:
  static constexpr int64_t second = 1'000'000'000;

  int id_ = -1;
  clockid_t clock_{};
  uint64_t created_at_ = 0;
  timespec period_{}, left_{};
};

}  // namespace weft::record
