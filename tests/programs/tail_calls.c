/* With -O2, these wrappers jump to MPI and leave no frame. */
#include <mpi.h>

#define WRAPPER __attribute__((noinline, noclone, no_icf))

WRAPPER int wait_for_all(void) { return MPI_Barrier(MPI_COMM_WORLD); /* barrier */ }

WRAPPER int end_phase(void) { return wait_for_all(); /* phase */ }

/* Nothing tells which of the two it was. */
WRAPPER int either(int is_first) {
  if (is_first) return end_phase();
  return MPI_Barrier(MPI_COMM_SELF);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  end_phase();  /* main */
  either(argc); /* either */
  MPI_Finalize();
  return 0;
}
