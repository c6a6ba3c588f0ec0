/* A plug-in that uses MPI, for a host that does not. */
#include <mpi.h>
#include <stddef.h>

int run(void) {
  MPI_Init(NULL, NULL);
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
