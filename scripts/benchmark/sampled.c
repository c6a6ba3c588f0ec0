/* Times the same work with and without samples, 16 frames deep, in alternating rounds. A thread
 * that blocks SIGURG is not sampled. Prints the ratio of each pair of rounds. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>

enum { cells = 4096, sweeps = 5000, rounds = 300 };
static volatile double field[cells];

/* NOLINTNEXTLINE(misc-no-recursion): it makes the stack that deep. */
__attribute__((noinline)) static void relax(int depth) {
  if (depth > 0) relax(depth - 1);
  for (int sweep = 0; depth == 0 && sweep < sweeps; sweep++) {
    for (int i = 1; i < cells; i++) field[i] = 0.5 * field[i] + i;
  }
  __asm__ volatile("");
}

static double time_work(int how) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGURG);
  sigprocmask(how, &signals, NULL);
  const double start = PMPI_Wtime();
  relax(16);
  return PMPI_Wtime() - start;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  for (int round = 0; round < rounds; round++) {
    const double plain = time_work(SIG_BLOCK);
    printf("round %f\n", time_work(SIG_UNBLOCK) / plain);
  }
  return MPI_Finalize();
}
