/* Times small calls on a file through the C library's function, which is traced, and as system
 * calls, which are not. Prints a line a round: the nanoseconds added to a call that joins a run,
 * and to one that does not. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { turns = 20000 };

/* Calls on two files in turn do not fold. */
static double time_each(int is_traced, const int files[2]) {
  char data[8];
  const double start = PMPI_Wtime();
  for (int turn = 0; turn < turns; turn++) {
    const int file = files[turn % 2];
    if ((is_traced ? pread(file, data, 8, 0) : syscall(SYS_pread64, file, data, 8, 0)) != 8)
      abort();
  }
  return (PMPI_Wtime() - start) * 1e9 / turns;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int own = open(argv[0], O_RDONLY), other = open("/bin/sh", O_RDONLY);
  const int same[] = {own, own}, both[] = {own, other};
  for (int round = 0; round < 41; round++)
    printf("%f %f\n", time_each(1, same) - time_each(0, same),
           time_each(1, both) - time_each(0, both));
  return MPI_Finalize();
}
