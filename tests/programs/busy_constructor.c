/* A library whose constructor waits for a thread, while dlopen holds the loader's lock. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stddef.h>

static void* work(void* depth) {
  cpu_set_t cpus;
  pthread_t thread;
  sched_getaffinity(0, sizeof cpus, &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
  pthread_setaffinity_np(pthread_self(), sizeof cpus, &cpus);
  if (depth != NULL && pthread_create(&thread, NULL, work, (char*)depth - 1) == 0)
    pthread_join(thread, NULL);
  return NULL;
}

__attribute__((constructor)) static void start(void) { work((void*)2); }
