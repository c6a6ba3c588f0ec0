/* Jobs that stop making progress, after some ordinary traffic. */
#include "scenarios.h"

#include <signal.h>

#include "burn.h"

static int data;

static void exchange(int steps) {
  for (int step = 0; step < steps; step++)
    MPI_Sendrecv_replace(&data, 1, MPI_INT, 1 - me, 1, 1 - me, 1, WORLD, MPI_STATUS_IGNORE);
}

static void blocks(void) {
  exchange(20);
  MPI_Recv(&data, 1, MPI_INT, 1 - me, 2, WORLD, MPI_STATUS_IGNORE); /* blocks */
}

static void polls(void) {
  MPI_Request request;
  exchange(20);
  MPI_Irecv(&data, 1, MPI_INT, 1 - me, 2, WORLD, &request);
  for (int is_done = 0; !is_done;) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE); /* polls */
}

/* Rank 0 polls while rank 1 computes for as many milliseconds as the argument says. */
static void computes(void) {
  MPI_Request request;
  long tests = 0;
  exchange(20);
  if (me == 1) BURN(number(2)); /* computes */
  MPI_Ibarrier(WORLD, &request);
  for (int is_done = 0; !is_done; tests++) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
  printf("%ld\n", tests);
}

static void is_stopped(void) {
  exchange(20);
  if (me == 1) printf("%d\n", getpid()), fflush(stdout), raise(SIGSTOP);
  exchange(1);
}

static void leaves_a_request(void) {
  MPI_Request request;
  exchange(20);
  if (me == 0) MPI_Send(&data, 1, MPI_INT, 1, 3, WORLD);
  if (me == 1) MPI_Irecv(&data, 1, MPI_INT, 0, 3, WORLD, &request);
  exchange(1);
}

int main(int argc, char** argv) {
  const struct scenario all[] = {SCENARIO(blocks),           SCENARIO(polls),
                                 SCENARIO(computes),         SCENARIO(is_stopped),
                                 SCENARIO(leaves_a_request), {0}};
  setenv("SINGLE_THREAD", "1", 1);
  return run_scenario(all, argc, argv);
}
