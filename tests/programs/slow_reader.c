// Preloaded into weft. When that first asks after a process, this makes the file "gate" and waits
// for the process to end.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

FILE* fopen64(const char* path, const char* mode) {
  FILE* (*next)(const char*, const char*) = dlsym(RTLD_NEXT, "fopen64");
  if (fnmatch("/proc/[0-9]*/maps", path, 0) == 0) {
    fclose(next("gate", "w"));
    while (access(path, F_OK) == 0) usleep(1000);
  }
  return next(path, mode);
}
