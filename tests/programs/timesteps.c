/* Long runs of a ring's halo exchange, with a reduction in every step. Each message has its step's
 * own size, so a wrong pairing shows. */
#include "scenarios.h"

#include <pthread.h>
#include <weft.h>

#ifndef STEPS
#define STEPS 4000
#endif
#ifndef PADDING /* Calls in all but the last steps that only fill the trace. */
#define PADDING 0
#endif
enum { steps = STEPS };
static char in[256], out[256];

static int left(void) { return (me + ranks - 1) % ranks; }
static void send_on(int step) {
  MPI_Send(out, 1 + step % 200, MPI_BYTE, (me + 1) % ranks, 0, WORLD);
}
static void receive(void) { MPI_Recv(in, 256, MPI_BYTE, left(), 0, WORLD, MPI_STATUS_IGNORE); }
static void meet(void) {
  static int step;
  for (int i = ++step < steps - 100 ? PADDING : 0; i > 0; i--) MPI_Comm_rank(WORLD, &me);
  MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, WORLD);
}

/* What is made in the first steps is still in use in the last. */
static void quiet(void) {
  MPI_Comm comm = WORLD;
  MPI_Datatype type = MPI_BYTE;
  for (int step = 0; step < steps; step++) {
    MPI_Request requests[3] = {MPI_REQUEST_NULL};
    if (step == 500) MPI_Comm_split(WORLD, 0, -me, &comm), weft_region_begin("late");
    if (step == 900) MPI_Type_contiguous(2, MPI_BYTE, &type), MPI_Type_commit(&type);
    MPI_Irecv(in, 100, type, MPI_ANY_SOURCE, step % 3, comm, &requests[1]);
    const int next = comm == WORLD ? (me + 1) % ranks : (ranks - me) % ranks;
    MPI_Isend(out, 1 + step % 100, type, next, step % 3, comm, &requests[2]);
    MPI_Send(out, 1, MPI_BYTE, MPI_PROC_NULL, 0, comm);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    meet();
  }
  weft_region_end();
}

/* One message is under way at each meeting. */
static void lagging(void) {
  for (int step = 0; step < steps; step++) {
    send_on(step);
    if (step > 0) receive();
    meet();
  }
  receive();
}

/* The same, but a receive that is cancelled makes the counts equal. */
static void cancelled(void) {
  MPI_Request request;
  MPI_Irecv(in, 1, MPI_BYTE, left(), 9, WORLD, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  lagging();
}

/* Or one is received only at the end, as is one whose receive stays open. */
static void early(void) {
  MPI_Request request;
  MPI_Irecv(out + 255, 1, MPI_BYTE, left(), 9, WORLD, &request);
  for (int i = 0; i < 3; i++) MPI_Send(out, 1 + i, MPI_BYTE, (me + 1) % ranks, 8, WORLD);
  lagging();
  MPI_Send(out, 1, MPI_BYTE, (me + 1) % ranks, 9, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (int i = 0; i < 3; i++) MPI_Recv(in, 3, MPI_BYTE, left(), 8, WORLD, MPI_STATUS_IGNORE);
}

static void persistent(void) {
  MPI_Request request;
  MPI_Recv_init(in, 256, MPI_BYTE, left(), 0, WORLD, &request);
  for (int step = 0; step < steps; step++) {
    MPI_Start(&request);
    meet();
    send_on(step);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&request);
}

static void* send_first(void* unused) {
  send_on(199);
  return unused;
}

/* Or another thread sends the message that is always one ahead. */
static void threaded(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, send_first, NULL);
  pthread_join(thread, NULL);
  for (int step = 0; step < steps; step++) send_on(step), receive(), meet();
  receive();
}

int main(int argc, char** argv) {
  static const struct scenario all[] = {SCENARIO(quiet),
                                        SCENARIO(lagging),
                                        SCENARIO(cancelled),
                                        SCENARIO(early),
                                        SCENARIO(persistent),
                                        SCENARIO(threaded),
                                        {0}};
  return run_scenario(all, argc, argv);
}
