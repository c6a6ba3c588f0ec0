/* Loops that are long enough for many checkpoints. Each has something that reaches across them. */
#include "scenarios.h"
/* clang-format off */
#include <weft.h>
/* clang-format on */

#ifndef EXCHANGES
#define EXCHANGES 1500 /* In a step. */
#endif

static int sent, got;

static void exchange(MPI_Comm comm, int times) {
  int rank;
  MPI_Comm_rank(comm, &rank);
  for (int i = 0; i < times; ++i) {
    MPI_Request requests[2];
    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, i % 3, comm, &requests[0]);
    MPI_Isend(&sent, 1, MPI_INT, (rank + 1) % ranks, i % 3, comm, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
}

/* Functions of their own, so many that their numbers collide. */
#define CALLER(n) \
  __attribute__((noinline)) static void caller_##n(void) { MPI_Barrier(WORLD), ++sent; }
#define CALLERS(n) CALLER(n##0) CALLER(n##1) CALLER(n##2) CALLER(n##3) CALLER(n##4) CALLER(n##5)
#define NAMES(n) \
  caller_##n##0, caller_##n##1, caller_##n##2, caller_##n##3, caller_##n##4, caller_##n##5
/* clang-format off */
CALLERS(1) CALLERS(2) CALLERS(3) CALLERS(4) CALLERS(5) CALLERS(6) CALLERS(7) CALLERS(8) CALLERS(9)
    /* clang-format on */
    static void (*const callers[])(void) = {NAMES(1), NAMES(2), NAMES(3), NAMES(4), NAMES(5),
                                            NAMES(6), NAMES(7), NAMES(8), NAMES(9)};
enum { STEPS = sizeof callers / sizeof *callers };

/* Each step has a new site, communicator, window and file. */
static void new_names(void) {
  weft_region_begin("all");
  for (int step = 0; step < STEPS; ++step) {
    char path[20];
    MPI_Comm comm;
    MPI_Win window;
    MPI_File file;
    MPI_Comm_split(WORLD, 0, step % 2 ? me : -me, &comm);
    MPI_Win_create(&got, sizeof got, 1, MPI_INFO_NULL, comm, &window);
    sprintf(path, "file%d", step);
    MPI_File_open(comm, path, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    exchange(comm, EXCHANGES);
    callers[(step + me * 7) % STEPS]();
    MPI_Win_fence(0, window);
    MPI_File_close(&file);
    MPI_Win_free(&window);
    MPI_Comm_free(&comm);
  }
  weft_region_end();
}

/* One receive is posted, and one message sent, long before they end. */
static void far_ends(void) {
  int late[2];
  MPI_Request requests[2];
  MPI_Irecv(&late[0], 1, MPI_INT, !me, 10, WORLD, &requests[0]);
  exchange(WORLD, 10 * EXCHANGES);
  MPI_Isend(&sent, 1, MPI_INT, !me, 11, WORLD, &requests[1]);
  exchange(WORLD, STEPS * EXCHANGES);
  MPI_Send(&sent, 1, MPI_INT, !me, 10, WORLD);
  MPI_Recv(&late[1], 1, MPI_INT, !me, 11, WORLD, MPI_STATUS_IGNORE);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

/* Rank 0 polls, with `work` between the polls, while rank 1 makes that many calls. */
static void poll_during(int calls, int work) {
  for (int i = 0; i < calls && me == 1; ++i) MPI_Barrier(MPI_COMM_SELF);
  if (me == 1) return (void)MPI_Send(&sent, 1, MPI_INT, 0, 10, WORLD);
  for (int found = 0; !found;) {
    MPI_Iprobe(1, 10, WORLD, &found, MPI_STATUS_IGNORE);
    for (volatile int i = 0; i < work; ++i) continue;
  }
  MPI_Recv(&got, 1, MPI_INT, 1, 10, WORLD, MPI_STATUS_IGNORE);
}

static void short_polls(void) {
  for (int step = 0; step < STEPS * 10; ++step) {
    exchange(WORLD, EXCHANGES / 10);
    poll_during(100, step % 2 * 2000);
  }
}

/* These turn irregular halfway. */
static void halfway(void (*then)(void)) {
  exchange(WORLD, STEPS * EXCHANGES);
  then();
  exchange(WORLD, STEPS * EXCHANGES / 2);
}

static void poll_for_long(void) { poll_during(1000000, 0); }
static void long_polls(void) { halfway(poll_for_long); }

static void pause_once(void) {
  MPI_Request request;
  MPI_Pcontrol(0);
  MPI_Irecv(&got, 1, MPI_INT, !me, 10, WORLD, &request);
  MPI_Pcontrol(1);
  exchange(WORLD, STEPS * EXCHANGES / 2);
  MPI_Send(&sent, 1, MPI_INT, !me, 10, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}
static void pauses(void) { halfway(pause_once); }

static void run_tasks(void) {
#pragma omp parallel num_threads(2)
#pragma omp task
  ++sent;
}
static void run_tasks_twice(void) {
  run_tasks();
  exchange(WORLD, STEPS * EXCHANGES / 2);
  run_tasks();
}
static void tasks(void) { halfway(run_tasks_twice); }

static void start_early(void) {
  MPI_Request request;
  MPI_Recv_init(&got, 1, MPI_INT, !me, 10, WORLD, &request);
  MPI_Start(&request);
  exchange(WORLD, STEPS * EXCHANGES);
  MPI_Send(&sent, 1, MPI_INT, !me, 10, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}
static void early_start(void) { halfway(start_early); }

static void free_a_receive_on(MPI_Comm comm) {
  static int never;
  MPI_Request request;
  MPI_Irecv(&never, 1, MPI_INT, !me, 10, comm, &request);
  MPI_Request_free(&request);
}
static void free_a_receive(void) { free_a_receive_on(WORLD); }
static void freed_receive(void) { halfway(free_a_receive); }

static void free_its_communicator_too(void) {
  MPI_Comm comm;
  MPI_Comm_dup(WORLD, &comm);
  free_a_receive_on(comm);
  MPI_Comm_free(&comm);
  MPI_Comm_dup(WORLD, &comm);
}
static void freed_communicator(void) { halfway(free_its_communicator_too); }

static void leave_a_barrier(void) {
  MPI_Request request;
  MPI_Ibarrier(WORLD, &request);
  if (me == 0) MPI_Wait(&request, MPI_STATUS_IGNORE);
}
static void unfinished_barrier(void) { halfway(leave_a_barrier); }

/* Another library makes a communicator, which may get the handle of a freed one. */
static void use_an_unseen_one(void) {
  MPI_Comm comm;
  MPI_File file;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Comm_free(&comm);
  exchange(WORLD, STEPS * EXCHANGES);
  PMPI_Comm_dup(WORLD, &comm);
  MPI_File_open(comm, "file", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  exchange(WORLD, STEPS * EXCHANGES);
  MPI_File_write_at(file, me, &sent, 1, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}
static void unseen_communicator(void) { halfway(use_an_unseen_one); }

int main(int argc, char** argv) {
  static const struct scenario all[] = {SCENARIO(new_names),
                                        SCENARIO(far_ends),
                                        SCENARIO(short_polls),
                                        SCENARIO(long_polls),
                                        SCENARIO(pauses),
                                        SCENARIO(tasks),
                                        SCENARIO(freed_receive),
                                        SCENARIO(early_start),
                                        SCENARIO(freed_communicator),
                                        SCENARIO(unfinished_barrier),
                                        SCENARIO(unseen_communicator),
                                        {0}};
  return run_scenario(all, argc, argv);
}
