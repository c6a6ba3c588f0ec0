// The few C library functions whose effects the trace must follow. Each passes straight through.
#include <pthread.h>
#include <sched.h>

#include "tracer/hooks/next_function.hpp"
#include "tracer/record/recorder.hpp"

WEFT_FIND_NEXT(sched_setaffinity);
WEFT_FIND_NEXT(pthread_setaffinity_np);

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" {

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t* mask) noexcept {
  const int result = WEFT_NEXT(sched_setaffinity)(pid, size, mask);
  weft::record::affinity_changed();
  return result;
}

int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t* mask) noexcept {
  const int result = WEFT_NEXT(pthread_setaffinity_np)(thread, size, mask);
  weft::record::affinity_changed();
  return result;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
