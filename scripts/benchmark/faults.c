/* Six faults, each with the fix that the report advises.
 *
 * usage: faults balance|speed_up|remove_barrier|overlap|io|bind [fixed] */
#include <fcntl.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static double cpu_milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

#define WORK(name)                                                                          \
  __attribute__((noipa)) static void name(double milliseconds) {                            \
    for (const double end = cpu_milliseconds() + milliseconds; cpu_milliseconds() < end;) { \
      for (volatile int turn = 0; turn < 50000; turn++) continue;                           \
    }                                                                                       \
  }
WORK(solve)
WORK(update)

static int me, is_fixed;
static char field[16 << 20];

/* Balancing the first phase lets the second, which is uneven the other way, set the pace. */
static void balance(void) {
  solve(is_fixed ? 9 : me == 0 ? 15 : 3);
  MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD);
  update(me == 0 ? 2 : 4);
}

/* Rank 1 becomes the slower one. */
static void speed_up(void) {
  solve((me == 0 ? 16 : 4) / (is_fixed ? 2.0 : 1.0));
  update(me == 0 ? 2 : 10);
}

static void remove_barrier(void) {
  solve(me == 0 ? 10 : 3);
  if (!is_fixed) MPI_Barrier(WORLD);
  update(me == 0 ? 4 : 9);
}

static void overlap(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  solve(me == 0 ? 10 : 2);
  if (me == 0) MPI_Send(field, 8, MPI_BYTE, 1, 0, WORLD);
  if (me == 1 && is_fixed) MPI_Irecv(field, 8, MPI_BYTE, 0, 0, WORLD, &request);
  if (me == 1 && !is_fixed) MPI_Recv(field, 8, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
  update(me == 0 ? 3 : 9);
  if (is_fixed) MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void io(void) {
  solve(me == 0 ? 5 : 7);
  if (me != 0 || is_fixed) return;
  const int file = open("checkpoint", O_CREAT | O_WRONLY | O_TRUNC, 0600);
  if (write(file, field, sizeof field) < 0 || fsync(file) != 0 || close(file) != 0) abort();
}

/* The launcher has the fault. */
static void bind(void) { solve(10); }

int main(int argc, char** argv) {
  const struct {
    const char* name;
    void (*step)(void);
  } faults[] = {{"balance", balance},
                {"speed_up", speed_up},
                {"remove_barrier", remove_barrier},
                {"overlap", overlap},
                {"io", io},
                {"bind", bind}};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &me);
  is_fixed = argc > 2;
  int fault = 0;
  while (strcmp(faults[fault].name, argv[1]) != 0) fault++;
  for (int step = 0; step < 60; step++) {
    faults[fault].step();
    MPI_Allreduce(MPI_IN_PLACE, field, 1, MPI_INT, MPI_MAX, WORLD);
  }
  return MPI_Finalize();
}
