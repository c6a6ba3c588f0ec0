/* Every way to send, to receive and to complete, for 2 ranks. Rank 0 sends. */
#include "truth.h"

static void send_bytes(int bytes, int tag) {
  MPI_Send(out, bytes, MPI_BYTE, 1, tag, WORLD), sent(1, tag, bytes, bytes);
}

static void modes(void) {
  static char attached[4096];
  MPI_Request requests[12];
  MPI_Buffer_attach(attached, sizeof attached);
  for (int i = 0; i < 12 && me == 1; i++) MPI_Irecv(in[i], 99, MPI_BYTE, 0, 4, WORLD, &requests[i]);
  MPI_Barrier(WORLD);
  if (me == 0) {
    MPI_Send(out, 1, MPI_BYTE, 1, 4, WORLD);
    MPI_Bsend(out, 2, MPI_BYTE, 1, 4, WORLD);
    MPI_Ssend(out, 3, MPI_BYTE, 1, 4, WORLD);
    MPI_Rsend(out, 4, MPI_BYTE, 1, 4, WORLD);
    MPI_Isend(out, 5, MPI_BYTE, 1, 4, WORLD, &requests[0]);
    MPI_Request_free(&requests[0]);
    MPI_Ibsend(out, 6, MPI_BYTE, 1, 4, WORLD, &requests[1]);
    MPI_Issend(out, 7, MPI_BYTE, 1, 4, WORLD, &requests[2]);
    MPI_Irsend(out, 8, MPI_BYTE, 1, 4, WORLD, &requests[3]);
    MPI_Send_init(out, 9, MPI_BYTE, 1, 4, WORLD, &requests[4]);
    MPI_Bsend_init(out, 10, MPI_BYTE, 1, 4, WORLD, &requests[5]);
    MPI_Ssend_init(out, 11, MPI_BYTE, 1, 4, WORLD, &requests[6]);
    MPI_Rsend_init(out, 12, MPI_BYTE, 1, 4, WORLD, &requests[7]);
    MPI_Startall(4, &requests[4]);
  }
  MPI_Waitall(me == 0 ? 8 : 12, requests, MPI_STATUSES_IGNORE);
  for (int i = 1; i <= 12; i++) me == 0 ? sent(1, 4, i, i) : received(0, 4, i, i);
  MPI_Sendrecv_replace(in[0], 20, MPI_BYTE, me == 0 ? 1 : MPI_PROC_NULL, 5,
                       me == 0 ? MPI_PROC_NULL : 0, 5, WORLD, MPI_STATUS_IGNORE);
  me == 0 ? sent(1, 5, 20, 20) : received(0, 5, 20, 20);
}

static void complete_by(int way, MPI_Request* request) {
  MPI_Request pair[2] = {MPI_REQUEST_NULL, *request};
  int done = 0, index[2];
  if (way == 0) MPI_Wait(&pair[1], MPI_STATUS_IGNORE);
  if (way == 1) MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
  if (way == 2) MPI_Waitany(2, pair, index, MPI_STATUS_IGNORE);
  if (way == 3) MPI_Waitsome(2, pair, &done, index, MPI_STATUSES_IGNORE);
  while (way == 4 && !done) MPI_Test(&pair[1], &done, MPI_STATUS_IGNORE);
  while (way == 5 && !done) MPI_Testall(2, pair, &done, MPI_STATUSES_IGNORE);
  while (way == 6 && !done) MPI_Testany(2, pair, index, &done, MPI_STATUS_IGNORE);
  while (way == 7 && !done) MPI_Testsome(2, pair, &done, index, MPI_STATUSES_IGNORE);
  while (way == 8 && !done) MPI_Request_get_status(pair[1], &done, MPI_STATUS_IGNORE);
  if (way == 8) MPI_Wait(&pair[1], MPI_STATUS_IGNORE);
}

/* Wildcard receives, plain and persistent, finished in each way. */
static void completions(void) {
  MPI_Request request, persistent;
  MPI_Recv_init(in[0], 99, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &persistent);
  for (int i = 0; i < 27; i++) {
    if (me == 0) send_bytes(i + 1, i % 5);
    if (me != 1) continue;
    request = persistent;
    i < 9 ? MPI_Irecv(in[0], 99, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request)
          : MPI_Start(&request);
    complete_by(i % 9, &request), received(0, i % 5, i + 1, i);
  }
  MPI_Request_free(&persistent);
}

/* Tiny sends share a handle; more requests than fit on the tracer's stack. */
static void shared_handles(void) {
  MPI_Request requests[42], copies[42];
  for (int round = 0; round < 3; round++) {
    for (int i = 0, bytes = 40 * round + 1; i < 40; i++, bytes++) {
      if (me == 0)
        MPI_Isend(out, bytes, MPI_BYTE, 1, 0, WORLD, &requests[i]), sent(1, 0, bytes, bytes);
      if (me == 1)
        MPI_Irecv(in[i], 999, MPI_BYTE, 0, 0, WORLD, &requests[i]), received(0, 0, bytes, -1);
    }
    requests[40] = MPI_REQUEST_NULL;
    MPI_Irecv(in[40], 1, MPI_BYTE, MPI_PROC_NULL, 0, WORLD, &requests[41]);
    for (int i = 0; i < 42; i++) copies[i] = requests[41 - i];
    MPI_Waitall(42, copies, MPI_STATUSES_IGNORE);
  }
}

static void probes(void) {
  MPI_Message message;
  MPI_Request request;
  int found = 0;
  for (int bytes = 1; bytes <= 3 && me == 0; bytes++) send_bytes(bytes, 6);
  MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, MPI_STATUS_IGNORE);
  MPI_Mrecv(in[0], 9, MPI_BYTE, &message, MPI_STATUS_IGNORE);
  if (me == 0) return;
  MPI_Status used;
  memset(&used, 0xff, sizeof used);
  MPI_Probe(0, 6, WORLD, &used);
  while (!found) MPI_Improbe(MPI_ANY_SOURCE, 6, WORLD, &found, &message, &used);
  for (found = 0; !found;) MPI_Iprobe(0, MPI_ANY_TAG, WORLD, &found, MPI_STATUS_IGNORE);
  MPI_Recv(in[1], 9, MPI_BYTE, 0, 6, WORLD, MPI_STATUS_IGNORE), received(0, 6, 2, 0);
  MPI_Imrecv(in[0], 9, MPI_BYTE, &message, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE), received(0, 6, 1, 1);
  MPI_Recv(in[1], 9, MPI_BYTE, 0, 6, WORLD, MPI_STATUS_IGNORE), received(0, 6, 3, 2);
}

/* What MPI_Waitall returns can depend on whether the message came before it, so the order is
 * forced. A file tells the sender to go on, since any MPI call might take the message in. */
static int truncate_in_waitall(int bytes, int persistent, int early, MPI_Status* status) {
  MPI_Request request;
  if (me == 0) {
    while (!early && unlink("posted") != 0) usleep(1000);
    send_bytes(bytes, 0);
    return 0;
  }
  if (early) PMPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE);
  if (persistent) {
    MPI_Recv_init(in[0], 1, MPI_BYTE, 0, 0, WORLD, &request);
    MPI_Start(&request);
  } else {
    MPI_Irecv(in[0], 1, MPI_BYTE, 0, 0, WORLD, &request);
  }
  if (!early) close(creat("posted", 0666));
  return MPI_Waitall(1, &request, status);
}

/* A failed send is no message, and a truncated receive is one. Prints the error classes. */
static void errors(void) {
  MPI_Request request;
  MPI_Status status, *ignore = MPI_STATUSES_IGNORE;
  int results[9] = {0};
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  results[0] = MPI_Send(out, -1, MPI_BYTE, 1, 0, WORLD);
  if (me == 0) {
    send_bytes(11, 0);
    send_bytes(12, 0);
  } else {
    results[1] = MPI_Recv(in[0], 1, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(in[0], 1, MPI_BYTE, 0, 0, WORLD, &request);
    results[2] = MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  for (int persistent = 0; persistent < 2; persistent++)
    results[3 + persistent] = truncate_in_waitall(13 + persistent, persistent, 0, ignore);
  for (int persistent = 0; persistent < 2; persistent++)
    results[5 + persistent] = truncate_in_waitall(15 + persistent, persistent, 1, &status);
  for (int persistent = 0; persistent < 2; persistent++)
    results[7 + persistent] = truncate_in_waitall(17 + persistent, persistent, 1, ignore);
  if (me == 0) {
    send_bytes(19, 0);
    return;
  }
  MPI_Recv(in[0], 99, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
  for (int bytes = 11; bytes <= 19; bytes++) received(0, 0, bytes, bytes);
  for (int i = 0; i < 9; i++)
    MPI_Error_class(results[i], &results[i]), fprintf(stderr, "%d ", results[i]);
}

/* Over 4 GiB from 1 MiB, through a datatype whose copies overlap. */
static void huge(void) {
  MPI_Datatype block, overlapping;
  MPI_Request request;
  char* data = calloc(1, 1 << 20);
  MPI_Type_contiguous(1 << 20, MPI_BYTE, &block);
  MPI_Type_create_resized(block, 0, 0, &overlapping);
  MPI_Type_set_name(overlapping, "mebibyte");
  MPI_Type_commit(&overlapping);
  if (me == 0)
    MPI_Isend(data, 4100, overlapping, 1, 0, WORLD, &request), sent(1, 0, 4100L << 20, 0);
  if (me == 1)
    MPI_Irecv(data, 4100, overlapping, 0, 0, WORLD, &request), received(0, 0, 4100L << 20, 0);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

#if MPI_VERSION < 4 /* Open MPI 5 has the rest. */
#define MPI_Send_c MPI_Send
#define MPI_Recv_c MPI_Recv
#endif

static void mpi4(void) {
#ifdef MPI_SESSION_NULL
  MPI_Request requests[2];
  if (me == 0) MPI_Send_c(out, 3, MPI_BYTE, 1, 0, WORLD), sent(1, 0, 3, 0);
  if (me == 1) MPI_Recv_c(in[0], 9, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE), received(0, 0, 3, 0);
  MPI_Isendrecv(out, 5 + me, MPI_BYTE, !me, 1, in[0], 9, MPI_BYTE, !me, 1, WORLD, requests),
      sent(!me, 1, 5 + me, 1);
  MPI_Wait(requests, MPI_STATUS_IGNORE), received(!me, 1, 6 - me, 1);
  /* Partitioned requests match in the order they were made, not started. */
  for (int i = 0; i < 2; i++) {
    if (me == 0) MPI_Psend_init(out, 2, 10 + i, MPI_BYTE, 1, 0, WORLD, MPI_INFO_NULL, &requests[i]);
    if (me == 1)
      MPI_Precv_init(in[i], 2, 10 + i, MPI_BYTE, 0, 0, WORLD, MPI_INFO_NULL, &requests[i]);
  }
  for (int i = 0; i < 2; i++) MPI_Start(&requests[me == 0 ? 1 - i : i]);
  for (int i = 0; i < 2 && me == 0; i++)
    MPI_Pready_range(0, 1, requests[i]), sent(1, 0, 20 + 2 * i, 3 - i);
  for (int i = 0; i < 2; i++)
    MPI_Wait(&requests[i], MPI_STATUS_IGNORE), MPI_Request_free(&requests[i]);
  for (int i = 0; i < 2 && me == 1; i++) received(0, 0, 20 + 2 * i, 2 + i);
#endif
}

static void unmatched(void) {
  MPI_Request request;
  if (me == 0) MPI_Send(out, 2, MPI_INT, 1, 8, WORLD);
  if (me == 1) MPI_Irecv(in[0], 1, MPI_INT, 0, 9, WORLD, &request);
  MPI_Barrier(WORLD);
}

static void stuck(void) {
  if (me == 1) usleep(300000), _exit(1);
  MPI_Recv(in[0], 5, MPI_INT, 1, 77, WORLD, MPI_STATUS_IGNORE);
}

/* Started paused. Message 1 is wholly hidden, 4 wholly shown; the others cross an edge. */
static void segment(void) {
  MPI_Comm reversed;
  MPI_Request request;
  MPI_Comm_split(WORLD, 0, -me, &reversed);
  for (int bytes = 1; bytes <= 2 && me == 0; bytes++)
    MPI_Send(out, bytes, MPI_BYTE, 0, 0, reversed);
  if (me == 1) MPI_Recv(in[0], 9, MPI_BYTE, 1, 0, reversed, MPI_STATUS_IGNORE);
  if (me == 1) MPI_Irecv(in[1], 9, MPI_BYTE, 1, 1, reversed, &request);
  MPI_Pcontrol(1);
  if (me == 0) MPI_Send(out, 3, MPI_BYTE, 0, 1, reversed);
  for (int bytes = 4; bytes <= 5 && me == 0; bytes++)
    MPI_Send(out, bytes, MPI_BYTE, 0, 0, reversed);
  for (int i = 0; i < 2 && me == 1; i++)
    MPI_Recv(in[0], 9, MPI_BYTE, 1, 0, reversed, MPI_STATUS_IGNORE);
  if (me == 1) MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Pcontrol(0);
  if (me == 1) MPI_Recv(in[0], 9, MPI_BYTE, 1, 0, reversed, MPI_STATUS_IGNORE);
  for (int i = 0; i < 20000; i++) MPI_Barrier(MPI_COMM_SELF);
}

static void ping_pong(void) {
  for (int bytes = 1; bytes <= 200; bytes++) {
    if (bytes % 2 == me) MPI_Send(out, bytes, MPI_BYTE, !me, 0, WORLD), sent(!me, 0, bytes, bytes);
    if (bytes % 2 != me)
      MPI_Recv(in[0], 999, MPI_BYTE, !me, 0, WORLD, MPI_STATUS_IGNORE),
          received(!me, 0, bytes, bytes);
  }
  usleep(200000); /* Between hosts, MPICH 4.0 hangs if one finalizes while the other still polls. */
}

/* Open MPI gives a buffered send a new handle when it is started before its last message has gone.
 */
static void restarts(void) {
  enum { bytes = 40000, rounds = 5 };
  static char room[2 * rounds * (bytes + MPI_BSEND_OVERHEAD)];
  MPI_Request requests[2];
  if (me == 0) {
    MPI_Buffer_attach(room, sizeof room);
    for (int i = 0; i < 2; i++) MPI_Bsend_init(out, bytes, MPI_BYTE, 1, 0, WORLD, &requests[i]);
    for (int i = 0; i < rounds; i++) {
      if (i % 2) MPI_Startall(2, requests);
      if (i % 2 == 0) MPI_Start(&requests[0]), MPI_Start(&requests[1]);
      MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    for (int i = 0; i < 2; i++) MPI_Request_free(&requests[i]);
  }
  MPI_Barrier(WORLD);
  if (me == 0) MPI_Send(out, 1, MPI_BYTE, 1, 0, WORLD);
  for (int i = 0; me == 1 && i <= 2 * rounds; i++)
    MPI_Recv(in[0], bytes, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

/* Completes the receives of one long array in turn, and tidies it as the second argument says. With
 * a third, the tags that it divides are never sent, and an alarm ends its wait for them. */
static void long_array(void) {
  enum { most = 3000 };
  static MPI_Request requests[most];
  static int indices[most];
  const char* way = arguments[2];
  int count = most, index, done;
  for (int tag = 0; tag < most; tag++) MPI_Irecv(NULL, 0, MPI_BYTE, me, tag, WORLD, &requests[tag]);
  for (int i = 0; i < most; i++) {
    const int tag = i * 7 % most;
    if (arguments[3] && tag % number(3) == 0) continue;
    MPI_Send(NULL, 0, MPI_BYTE, me, tag, WORLD);
    if (i % 3 == 0) MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE);
    if (i % 3 == 1)
      MPI_Waitsome(count, requests, &done, indices, MPI_STATUSES_IGNORE), index = *indices;
    for (done = i % 3 != 2; !done;) MPI_Testany(count, requests, &index, &done, MPI_STATUS_IGNORE);
    if (!strcmp(way, "swap")) requests[index] = requests[--count];
    if (!strcmp(way, "shift"))
      memmove(&requests[index], &requests[index + 1], (--count - index) * sizeof *requests);
  }
  alarm(1);
  MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE);
  alarm(0);
}

int main(int argc, char** argv) {
  static const struct scenario all[] = {SCENARIO(modes),          SCENARIO(completions),
                                        SCENARIO(shared_handles), SCENARIO(probes),
                                        SCENARIO(errors),         SCENARIO(huge),
                                        SCENARIO(mpi4),           SCENARIO(unmatched),
                                        SCENARIO(stuck),          SCENARIO(segment),
                                        SCENARIO(ping_pong),      SCENARIO(restarts),
                                        SCENARIO(long_array),     {0}};
  return run_scenario(all, argc, argv);
}
