/* Heat spreading along a rod, with a piece of the rod on each rank. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 600000, STEPS = 600 };

static double diffuse(const double* old, double* next, int cells) {
  double change = 0;
  for (int i = 1; i <= cells; i++) {
    next[i] = old[i] + 0.25 * (old[i - 1] - 2 * old[i] + old[i + 1]);
    change += (next[i] - old[i]) * (next[i] - old[i]);
  }
  return change;
}

int main(int argc, char** argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  /* Rank 0 takes nine shares. docs/tutorial.md finds and fixes that. */
  const int cells = CELLS / (ranks + 8) * (rank == 0 ? 9 : 1);
  const int left = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  const int right = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
  double* old = calloc(cells + 2, sizeof(double));
  double* next = calloc(cells + 2, sizeof(double));
  if (rank == 0) old[0] = next[0] = 100;

  double change = 0;
  for (int step = 0; step < STEPS; step++) {
    MPI_Request requests[2];
    MPI_Irecv(&old[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&old[cells + 1], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Send(&old[1], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD);
    MPI_Send(&old[cells], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD);
    MPI_Status statuses[2];
    MPI_Waitall(2, requests, statuses);

    change = diffuse(old, next, cells);
    MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    double* swap = old;
    old = next;
    next = swap;
  }
  if (rank == 0) printf("change in the last of %d steps: %.6f\n", STEPS, change);
  free(old);
  free(next);
  return MPI_Finalize();
}
