/* Something for each query of the manual. Rank 1 computes longer. */
#include <mpi.h>

#include "tracer/hooks/include/weft.h"

static volatile double sum;

static void compute(long turns) {
  for (long turn = 0; turn < turns; ++turn) sum += 1;
}

int main(int argc, char** argv) {
  int me = 0, out = 0, in = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  for (int step = 0; step < 10; ++step) {
    weft_region_begin("compute");
    compute(me == 1 ? 8000000 : 1000000);
    weft_region_end();
    weft_value("step", step);
    MPI_Sendrecv(&out, 1, MPI_INT, 1 - me, 0, &in, 1, MPI_INT, 1 - me, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
