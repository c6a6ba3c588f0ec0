// An error handler that throws: the failed send is no message.
#include <mpi.h>

#include <initializer_list>

static void raise_error(MPI_Comm* /*comm*/, int* error, ...) { throw *error; }

int main(int argc, char** argv) {
  int rank = 0, value = 0;
  MPI_Errhandler handler;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_create_errhandler(raise_error, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  for (const int count : {-1, -1, 1}) {
    try {
      if (rank == 0) MPI_Send(&value, count, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } catch (int) {
    }
  }
  if (rank == 1) MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
