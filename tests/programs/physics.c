/* Most time goes into `dynamics`, but only `radiation` is uneven. MPI is behind a wrapper.
 * usage: physics STEPS [hang] */
#include <mpi.h>
#include <stdlib.h>

#include "burn.h"

#ifndef CHEMISTRY
#define CHEMISTRY 0
#endif

static int rank;

__attribute__((noinline)) void global_sum(double* value) {
  MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* sum */
}

__attribute__((noinline)) void dynamics(void) { BURN(16.3); /* dynamics */ }

__attribute__((always_inline)) static inline void radiation(double more) {
  BURN(1.4);
  BURN(more); /* radiation */
}

__attribute__((noinline)) void chemistry(void) { BURN(CHEMISTRY); /* chemistry */ }

__attribute__((noinline)) void step(double more) {
  double energy = 1;
  dynamics();
  radiation(more); /* in step */
  chemistry();
  global_sum(&energy); /* step's sum */
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = atoi(argv[1]); i > 0; i--) step(rank * (argc > 2 ? 60000 : 11.2)); /* loop */
  double total = 1;
  global_sum(&total);
  return MPI_Finalize();
}
