/* Repeats Fortran's calls, so that they take the quick way. Every other one fails, and every other
 * failure is left by a jump. */
#include <mpi.h>
#include <setjmp.h>

void exchange(int count);

static jmp_buf back;

static void on_error(MPI_Comm* comm, int* error, ...) { longjmp(back, 1); }

int main(int argc, char** argv) {
  MPI_Errhandler handler;
  MPI_Init(&argc, &argv);
  PMPI_Comm_create_errhandler(on_error, &handler);
  for (volatile int turn = 0; turn < 40; turn++) {
    PMPI_Comm_set_errhandler(MPI_COMM_WORLD, turn % 4 == 3 ? handler : MPI_ERRORS_RETURN);
    if (setjmp(back) == 0) exchange(turn % 2 == 0 ? 1 : -1);
  }
  return MPI_Finalize();
}
