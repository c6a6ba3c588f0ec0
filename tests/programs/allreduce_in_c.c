/* The C part of bindings.F90. */
#include <mpi.h>

void allreduce_in_c(void) {
  int value = 1;
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}
