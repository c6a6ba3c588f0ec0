/* Prints the handle, size and extent of each datatype of the list TYPES that this MPI has. */
#include <mpi.h>
#include <stdio.h>

int main(void) {
  MPI_Init(NULL, NULL);
  const MPI_Datatype types[] = {
#include TYPES
  };
  for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
    int size = 0;
    MPI_Aint lower, extent;
    if (types[i] != MPI_DATATYPE_NULL) PMPI_Type_size(types[i], &size);
    if (size == 0) continue;
    PMPI_Type_get_extent(types[i], &lower, &extent);
    printf("%#lx %d %ld\n", (long)types[i] & (sizeof(MPI_Datatype) == 4 ? 0xffffffff : -1L), size,
           (long)extent);
  }
  return MPI_Finalize();
}
