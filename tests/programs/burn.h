/* Spends CPU time in the calling function, on the calling line. */
#pragma once
#include <time.h>

static inline double cpu_milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

#define BURN(milliseconds)                                                                \
  for (const double end = cpu_milliseconds() + (milliseconds); cpu_milliseconds() < end;) \
    for (volatile int turn = 0; turn < 100000; turn++) {                                  \
    }
