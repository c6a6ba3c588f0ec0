// Preloaded, it answers perf_event_open as a kernel with a high perf_event_paranoid does.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <sys/syscall.h>

long syscall(long number, long a, long b, long c, long d, long e, long f) {
  long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall");
  if (number != SYS_perf_event_open) return next(number, a, b, c, d, e, f);
  errno = EACCES;
  return -1;
}
