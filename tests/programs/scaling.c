/* Programs whose scaling is known. They sleep for their work, so any number of ranks fits. */
#include <signal.h>

#include "scenarios.h"

static void work(long microseconds) { usleep(microseconds); }

static void amdahl(void) {
  for (int step = 0; step < 8; ++step) {
    work(50000 / ranks);
    MPI_Barrier(WORLD);
    if (me == 0) work(15000);
    MPI_Bcast(&step, 1, MPI_INT, 0, WORLD); /* after_serial */
  }
}

static void killed(void) {
  MPI_Barrier(WORLD);
  raise(SIGKILL);
}

/* Two threads get a quarter and three quarters of the work. */
static void uneven_threads(void) {
#pragma omp parallel for schedule(static) num_threads(number(2))
  for (int part = 0; part < 2; ++part) work(part == 0 ? 100000 : 300000);
  MPI_Barrier(WORLD);
}

int main(int argc, char** argv) {
  const struct scenario scenarios[] = {
      SCENARIO(amdahl), SCENARIO(killed), SCENARIO(uneven_threads), {0}};
  return run_scenario(scenarios, argc, argv);
}
