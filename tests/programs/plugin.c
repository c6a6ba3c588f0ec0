/* A plug-in that uses MPI, for a host that does not. */
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>

int run(void) {
  MPI_Init(NULL, NULL);
  MPI_Barrier(MPI_COMM_WORLD);
#ifdef SUCCESSOR
  return dlopen(SUCCESSOR, RTLD_NOW) == NULL;
#else
  return MPI_Finalize();
#endif
}
