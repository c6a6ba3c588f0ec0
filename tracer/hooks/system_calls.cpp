// The few C library functions whose effects the trace must follow. Each passes straight through.
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tracer/hooks/next_function.hpp"
#include "tracer/record/off_cpu.hpp"
#include "tracer/record/recorder.hpp"

WEFT_FIND_NEXT(sched_setaffinity);
WEFT_FIND_NEXT(pthread_setaffinity_np);
WEFT_FIND_NEXT(sched_yield);

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" {

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t* mask) noexcept {
  const int result = WEFT_NEXT(sched_setaffinity)(pid, size, mask);
  weft::record::affinity_changed();
  return result;
}

// Allocators yield while they start, when a look-up would come back into them.
int sched_yield() noexcept {
  weft::record::note_yield();
  return next_sched_yield != nullptr ? next_sched_yield()
                                     : static_cast<int>(syscall(SYS_sched_yield));
}

int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t* mask) noexcept {
  const int result = WEFT_NEXT(pthread_setaffinity_np)(thread, size, mask);
  weft::record::affinity_changed();
  return result;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
