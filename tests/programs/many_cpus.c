/* Preloaded, it makes a process believe that it may use eight CPUs. */
#define _GNU_SOURCE
#include <sched.h>

int sched_getaffinity(pid_t process, size_t size, cpu_set_t* cpus) {
  CPU_ZERO_S(size, cpus);
  for (int cpu = 0; cpu < 8; ++cpu) CPU_SET_S(cpu, size, cpus);
  return 0;
}
