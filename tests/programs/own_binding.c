/* Stands for a binding that weft does not know, which goes straight to the PMPI_ functions. */
#include <mpi.h>

int main(int argc, char** argv) {
  PMPI_Init(&argc, &argv);
  PMPI_Barrier(MPI_COMM_WORLD);
  return PMPI_Finalize();
}
