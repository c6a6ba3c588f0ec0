/* Loses memory, for the test of leaks to find. */
#include <mpi.h>
#include <string.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  for (int i = 0; i < 100; i++) {
    char* volatile lost = strdup(argv[0]);
    lost = NULL;
  }
  return MPI_Finalize();
}
