/* Point-to-point patterns that tracers pair wrongly, for 3 ranks. */
#include "truth.h"

#include <pthread.h>

static void ring(void) {
  int next = (me + 1) % ranks, prev = (me + ranks - 1) % ranks;
  for (int i = 0; i < 20; i++) {
    MPI_Sendrecv(out, 10 * i + me + 1, MPI_BYTE, next, 7, in[0], 999, MPI_BYTE, prev, 7, WORLD,
                 MPI_STATUS_IGNORE);
    sent(next, 7, 10 * i + me + 1, i);
    received(prev, 7, 10 * i + prev + 1, i);
  }
}

/* Receives match in the order they were posted, whatever order they are waited for in. */
static void reversed_waits(void) {
  MPI_Request requests[4];
  for (int i = 0; i < 4 && me == 0; i++) {
    MPI_Isend(out, i + 1, MPI_BYTE, 1, 0, WORLD, &requests[i]);
    sent(1, 0, i + 1, i);
  }
  for (int i = 0; i < 4 && me == 1; i++)
    MPI_Irecv(in[i], 99, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[i]);
  for (int i = 3; i >= 0 && me < 2; i--) {
    MPI_Request copy = requests[i];
    MPI_Wait(&copy, MPI_STATUS_IGNORE);
    if (me == 1) received(0, 0, i + 1, 3 - i);
  }
}

/* One pair and one tag on two communicators with the same members, ranks reversed. */
static void twin_communicators(void) {
  MPI_Comm comms[2];
  MPI_Request requests[2];
  MPI_Comm_split(WORLD, 0, -me, &comms[0]);
  MPI_Comm_dup(comms[0], &comms[1]);
  for (int i = 0; i < 2 && me == 0; i++) {
    MPI_Isend(out, i + 1, MPI_BYTE, 0, 5, comms[i], &requests[i]);
    sent(ranks - 1, 5, i + 1, i);
  }
  if (me == 0) MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  for (int i = 1; i >= 0 && me == ranks - 1; i--) {
    MPI_Recv(in[0], 99, MPI_BYTE, ranks - 1, 5, comms[i], MPI_STATUS_IGNORE);
    received(0, 5, i + 1, 1 - i);
  }
}

static void intercommunicator(void) {
  MPI_Comm half, inter;
  MPI_Comm_split(WORLD, me > 0, me, &half);
  MPI_Intercomm_create(half, 0, WORLD, me == 0, 99, &inter);
  for (int peer = 1; peer < ranks; peer++) {
    if (me == 0) MPI_Send(out, peer, MPI_INT, peer - 1, 3, inter), sent(peer, 3, 4 * peer, peer);
    if (me == peer)
      MPI_Recv(in[0], 99, MPI_INT, 0, 3, inter, MPI_STATUS_IGNORE), received(0, 3, 4 * peer, 0);
  }
}

static void matched_probes(void) {
  MPI_Message messages[2];
  MPI_Request requests[2];
  for (int i = 0; i < 2; i++) {
    if (me == 2) MPI_Isend(out, i + 1, MPI_BYTE, 0, 1, WORLD, &requests[i]), sent(0, 1, i + 1, i);
    if (me == 0) MPI_Mprobe(2, 1, WORLD, &messages[i], MPI_STATUS_IGNORE);
  }
  if (me == 2) MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  for (int i = 1; i >= 0 && me == 0; i--) {
    MPI_Mrecv(in[0], 99, MPI_BYTE, &messages[i], MPI_STATUS_IGNORE);
    received(2, 1, i + 1, 1 - i);
  }
}

/* Neither a cancelled receive, a null peer nor a wait on an inactive request is a message. */
static void persistent_and_cancelled(void) {
  MPI_Request request;
  MPI_Send(out, 9, MPI_BYTE, MPI_PROC_NULL, 0, WORLD);
  MPI_Irecv(in[0], 99, MPI_BYTE, 0, 2, WORLD, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Barrier(WORLD);
  if (me == 1) MPI_Recv_init(in[0], 99, MPI_BYTE, 0, 2, WORLD, &request);
  for (int i = 0; i < 3; i++) {
    if (me == 0) {
      MPI_Send_init(out, i + 1, MPI_BYTE, 1, 2, WORLD, &request);
      MPI_Start(&request), sent(1, 2, i + 1, i);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      MPI_Request_free(&request);
    } else if (me == 1) {
      MPI_Startall(1, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE), received(0, 2, i + 1, i);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
  }
  if (me == 1) MPI_Request_free(&request);
}

static MPI_Request posted[4];

static void* send_then_poll(void* argument) {
  int lane = (int)(size_t)argument, done = 0, prev = (me + ranks - 1) % ranks;
  MPI_Send(out, 10 * me + lane + 1, MPI_BYTE, (me + 1) % ranks, lane, WORLD);
  sent((me + 1) % ranks, lane, 10 * me + lane + 1, -1);
  while (!done) MPI_Testall(1, &posted[lane], &done, MPI_STATUSES_IGNORE);
  received(prev, lane, 10 * prev + lane + 1, -1);
  return NULL;
}

/* Requests posted by one thread complete on others. */
static void threads(void) {
  pthread_t workers[4];
  for (int i = 0; i < 4; i++) MPI_Irecv(in[i], 999, MPI_BYTE, MPI_ANY_SOURCE, i, WORLD, &posted[i]);
  for (size_t i = 0; i < 4; i++) pthread_create(&workers[i], NULL, send_then_poll, (void*)i);
  for (int i = 0; i < 4; i++) pthread_join(workers[i], NULL);
}

int main(int argc, char** argv) {
  static const struct scenario all[] = {SCENARIO(ring),
                                        SCENARIO(reversed_waits),
                                        SCENARIO(twin_communicators),
                                        SCENARIO(intercommunicator),
                                        SCENARIO(matched_probes),
                                        SCENARIO(persistent_and_cancelled),
                                        SCENARIO(threads),
                                        {0}};
  return run_scenario(all, argc, argv);
}
