/* Another PMPI tool. */
#include <mpi.h>
#include <stdio.h>

int MPI_Comm_size(MPI_Comm comm, int* size) {
  puts("counted");
  return PMPI_Comm_size(comm, size);
}
