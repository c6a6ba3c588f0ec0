/* Preloaded, it stands for a system that the tests lack. -D picks which. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_open_as(int file, const char* part) {
  char link[64], target[4096] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  return readlink(link, target, sizeof target - 1) > 0 && strstr(target, part);
}

#if defined(NO_MAPPINGS)
/* As FUSE with direct_io, the trace folder refuses shared mappings. */
void* mmap(void* address, size_t size, int access, int flags, int file, off_t offset) {
  if ((flags & MAP_SHARED) && is_open_as(file, "/weft-trace/")) return errno = ENODEV, MAP_FAILED;
  return (void*)syscall(SYS_mmap, address, size, access, flags, file, offset);
}

#elif defined(LOSES_COUNTER)
/* The kernel puts a pinned counter into its error state at the fifth read. */
long answer(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");
long answer(long number, long a, long b, long c, long d, long e, long f) {
  static int reads;
  long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall");
  if (number == SYS_read && is_open_as(a, "perf_event") && ++reads == 5) return 0;
  return next(number, a, b, c, d, e, f);
}
#endif
