// Preloaded, it counts page faults as instructions, and the task clock as cycles.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

long syscall(long number, struct perf_event_attr* event, long b, long c, long d, long e, long f) {
  long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall");
  if (number == SYS_perf_event_open && event->type == PERF_TYPE_HARDWARE) {
    event->type = PERF_TYPE_SOFTWARE;
    event->config = event->config == PERF_COUNT_HW_CPU_CYCLES ? PERF_COUNT_SW_TASK_CLOCK
                                                              : PERF_COUNT_SW_PAGE_FAULTS;
  }
  return next(number, event, b, c, d, e, f);
}
