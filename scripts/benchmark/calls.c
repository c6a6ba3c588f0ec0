/* Times a loop of MPI calls through MPI_ (traced) and PMPI_ (never traced), and clock_gettime,
 * in alternating rounds of one process, so that all three see the same machine.
 *
 * usage: calls iprobe|exchange|varied ROUNDS ITERATIONS FRAMES
 * Prints a line a round: the nanoseconds of two clock reads, an untraced call, a traced call
 * and an untraced call between two counter reads. With -DFORTRAN, calls.f90 has the traced one. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* The least that any tracer does: it reads the cycle counter before and after the call. */
static volatile unsigned long last_ticks;
static inline void read_counter(void) {
#if defined(__x86_64__)
  last_ticks = __builtin_ia32_rdtsc();
#else
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(last_ticks));
#endif
}
#define FLOOR_Iprobe(...) (read_counter(), PMPI_Iprobe(__VA_ARGS__), read_counter())
#define FLOOR_Irecv(...) (read_counter(), PMPI_Irecv(__VA_ARGS__), read_counter())
#define FLOOR_Isend(...) (read_counter(), PMPI_Isend(__VA_ARGS__), read_counter())
#define FLOOR_Waitall(...) (read_counter(), PMPI_Waitall(__VA_ARGS__), read_counter())

/* While it is 0 all tags are, and else they are random. */
static unsigned tag_seed;
static inline int next_tag(void) { return (int)((tag_seed *= 1664525) >> 28); }

/* Each loop returns how many calls it made. */
#define LOOPS(API)                                                         \
  static long API##_iprobe(long iterations) {                              \
    int found;                                                             \
    for (long i = 0; i < iterations; i++)                                  \
      API##_Iprobe(0, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);       \
    return iterations;                                                     \
  }                                                                        \
  static long API##_exchange(long iterations) {                            \
    int in, out = 0;                                                       \
    MPI_Request requests[2];                                               \
    MPI_Status* volatile ignored = MPI_STATUSES_IGNORE;                    \
    for (long i = 0; i < iterations; i++) {                                \
      const int tag = next_tag();                                          \
      API##_Irecv(&in, 1, MPI_INT, 0, tag, MPI_COMM_WORLD, &requests[0]);  \
      API##_Isend(&out, 1, MPI_INT, 0, tag, MPI_COMM_WORLD, &requests[1]); \
      API##_Waitall(2, requests, ignored);                                 \
    }                                                                      \
    return 3 * iterations;                                                 \
  }
#ifdef FORTRAN
long fortran_iprobe(long iterations), fortran_exchange(long iterations);
#define MPI_iprobe fortran_iprobe
#define MPI_exchange fortran_exchange
#else
LOOPS(MPI)
#endif
LOOPS(PMPI)
LOOPS(FLOOR)

static long clock_pairs(long iterations) {
  struct timespec time;
  for (long i = 0; i < 2 * iterations; i++) clock_gettime(CLOCK_MONOTONIC, &time);
  return iterations;
}

static long frames;

/* NOLINTNEXTLINE(misc-no-recursion): it makes the stack that deep. */
__attribute__((noinline)) static long descend(long (*loop)(long), long iterations, long depth) {
  const long calls = depth > 0 ? descend(loop, iterations, depth - 1) : loop(iterations);
  __asm__ volatile("");
  return calls;
}

static double time_each(long (*loop)(long), long iterations) {
  const double start = now();
  const long calls = frames > 0 ? descend(loop, iterations, frames) : loop(iterations);
  return (now() - start) / (double)calls;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int polls = strcmp(argv[1], "iprobe") == 0;
  const long iterations = strtol(argv[3], NULL, 10);
  tag_seed = strcmp(argv[1], "varied") == 0;
  frames = strtol(argv[4], NULL, 10);
  for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
    const double unit = time_each(clock_pairs, iterations);
    const double untraced = time_each(polls ? PMPI_iprobe : PMPI_exchange, iterations);
    const double traced = time_each(polls ? MPI_iprobe : MPI_exchange, iterations);
    const double floor = time_each(polls ? FLOOR_iprobe : FLOOR_exchange, iterations);
    printf("round %f %f %f %f\n", unit, untraced, traced, floor);
  }
  return MPI_Finalize();
}
