/* The least of MPI that physics.py needs. */
#include <mpi.h>

int start(void) {
  int rank;
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }

void end(void) { MPI_Finalize(); }
