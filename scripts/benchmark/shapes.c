/* Shapes of runs in which something outlives the others, or is made anew at each step.
 * usage: shapes SHAPE STEPS */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft.h>

enum { far_tag = 999 };

static int rank, size, next, previous, out, in;
static long steps;

static void exchange(MPI_Comm comm) {
  MPI_Sendrecv(&out, 1, MPI_INT, next, 0, &in, 1, MPI_INT, previous, 0, comm, MPI_STATUS_IGNORE);
}

static void ring(void) {
  for (long step = 0; step < steps; ++step) exchange(MPI_COMM_WORLD);
}

static void ring_without_the_last(void) {
  next = (rank + 1) % (size - 1);
  previous = (rank + size - 2) % (size - 1);
  if (rank < size - 1) ring();
}

static void listener(void) {
  MPI_Comm comm;
  MPI_Request request;
  int last;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Irecv(&last, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
  ring();
  MPI_Send(&out, 1, MPI_INT, next, far_tag, comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void lost_send(void) {
  MPI_Send(&out, 1, MPI_INT, next, far_tag, MPI_COMM_WORLD);
  ring();
}

static void early_send(void) {
  lost_send();
  MPI_Recv(&in, 1, MPI_INT, previous, far_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void early_barrier(void) {
  MPI_Request request;
  if (rank == 0) MPI_Ibarrier(MPI_COMM_WORLD, &request);
  ring();
  if (rank != 0) MPI_Ibarrier(MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void blocked_in_barrier(void) {
  ring_without_the_last();
  MPI_Barrier(MPI_COMM_WORLD);
}

static void blocked_in_receive(void) {
  ring_without_the_last();
  if (rank == 0) MPI_Send(&out, 1, MPI_INT, size - 1, far_tag, MPI_COMM_WORLD);
  if (rank == size - 1) MPI_Recv(&in, 1, MPI_INT, 0, far_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void communicators(void) {
  for (long step = 0; step < steps; ++step) {
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    exchange(comm);
    MPI_Comm_free(&comm);
  }
}

static void regions(void) {
  for (long step = 0; step < steps; ++step) {
    char name[32];
    snprintf(name, sizeof name, "step %ld", step);
    weft_region_begin(name);
    exchange(MPI_COMM_WORLD);
    weft_region_end();
  }
}

static void tasks(void) {
  static long sums[64];
#pragma omp parallel num_threads(2)
#pragma omp single
  for (long step = 0; step < steps; ++step) {
#pragma omp task firstprivate(step)
    ++sums[step % 64];
  }
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } shapes[] = {{"ring", ring},
                {"listener", listener},
                {"lost_send", lost_send},
                {"early_send", early_send},
                {"early_barrier", early_barrier},
                {"blocked_in_barrier", blocked_in_barrier},
                {"blocked_in_receive", blocked_in_receive},
                {"communicators", communicators},
                {"regions", regions},
                {"tasks", tasks}};
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  next = (rank + 1) % size;
  previous = (rank + size - 1) % size;
  steps = atol(argv[2]);
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; ++i) {
    if (strcmp(argv[1], shapes[i].name) == 0) shapes[i].run();
  }
  return MPI_Finalize();
}
