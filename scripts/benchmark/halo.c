/* A ring's halo exchange. Without work it makes large traces quickly.
 *
 * usage: halo STEPS [MICROSECONDS of a step [deadlock]] */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  int rank, ranks;
  double in[8], out[8] = {0};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const double pace = argc > 2 ? strtod(argv[2], NULL) / 1e6 : 0;
  double due = PMPI_Wtime();
  for (long step = strtol(argv[1], NULL, 10); step > 0; step--) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(in, 8, MPI_DOUBLE, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, 8, MPI_DOUBLE, (rank + 1) % ranks, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    if (step % 10 == 0) MPI_Allreduce(in, out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    due += pace;
    while (pace > 0 && PMPI_Wtime() < due) {
    }
  }
  if (argc > 3) {
    puts("deadlock");
    fflush(stdout);
    MPI_Recv(in, 8, MPI_DOUBLE, (rank + 1) % ranks, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  return MPI_Finalize();
}
