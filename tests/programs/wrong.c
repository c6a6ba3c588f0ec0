/* Programs that use MPI wrongly: some finish, some hang, and some are ended by MPI. */
#include "scenarios.h"
/* After the features that it asks for. */
#include <signal.h>

#define IGNORE MPI_STATUS_IGNORE
static int a[1 << 20], b[1 << 20];

/* Its last block is the only one that can differ. */
static MPI_Datatype long_struct(MPI_Datatype last) {
  enum { blocks = 200 };
  int lengths[blocks];
  MPI_Aint places[blocks];
  MPI_Datatype types[blocks], made;
  for (int i = 0; i < blocks; i++)
    lengths[i] = 1, places[i] = 8 * i, types[i] = i % 2 ? MPI_INT : MPI_DOUBLE;
  types[blocks - 1] = last;
  MPI_Type_create_struct(blocks, lengths, places, types, &made);
  MPI_Type_commit(&made);
  return made;
}

static void mismatches(void) {
  const int places[] = {0, 8, 16}, expected[] = {1, 1, 2};
  MPI_Datatype record = long_struct(me == 0 ? MPI_INT : MPI_FLOAT);
  for (int step = 0; step < 5; step++) {
    if (me == 0) MPI_Send(a, 4, MPI_INT, 1, 0, WORLD);            /* send_ints */
    if (me == 1) MPI_Recv(b, 2, MPI_DOUBLE, 0, 0, WORLD, IGNORE); /* receive_doubles */
  }
  if (me == 0) MPI_Send(a, 2, record, 1, 0, WORLD);               /* send_record */
  if (me == 1) MPI_Recv(b, 2, record, 0, 0, WORLD, IGNORE);       /* receive_record */
  if (me == 0) MPI_Send(a, 1, MPI_LONG, 1, 0, WORLD);             /* send_long */
  if (me == 1) MPI_Recv(b, 1, MPI_INT64_T, 0, 0, WORLD, IGNORE);  /* receive_int64 */
  MPI_Reduce(a, b, 1, MPI_INT, me ? MPI_MAX : MPI_SUM, 0, WORLD); /* operators */
  MPI_Bcast(a, 2, me == 2 ? MPI_FLOAT : MPI_INT, 0, WORLD);       /* bcast_types */
  MPI_Type_free(&record);
  MPI_Gatherv(a, 1, MPI_INT, b, expected, places, MPI_INT, 0, WORLD); /* gatherv */
}

static void leftovers(void) {
  MPI_Request request;
  MPI_Comm comm;
  MPI_Datatype type;
  MPI_Win window;
  MPI_File file;
  MPI_Ibcast(a, 1, MPI_INT, 0, WORLD, &request); /* overwritten */
  MPI_Ibcast(b, 1, MPI_INT, 0, WORLD, &request);
  MPI_Wait(&request, IGNORE);
  for (int i = 0; i < 100; i++) {
    if (me == 0) MPI_Isend(a, 1, MPI_INT, 1, 0, WORLD, &request); /* never_waited */
    if (me == 1) MPI_Recv(b, 1, MPI_INT, 0, 0, WORLD, IGNORE);
  }
  if (me == 1) MPI_Send(a, 1, MPI_INT, 0, 9, WORLD);                        /* unreceived */
  MPI_Comm_dup(WORLD, &comm);                                               /* leaked_comm */
  MPI_Type_contiguous(2, MPI_INT, &type);                                   /* leaked_type */
  MPI_Win_create(a, 64, 4, MPI_INFO_NULL, WORLD, &window);                  /* leaked_window */
  MPI_File_open(WORLD, "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL, &file); /* leaked_file */
  MPI_Barrier(WORLD);
}

static void buffering(void) {
  for (int step = 0; step < 3; step++) {
    MPI_Send(a, 1, MPI_INT, (me + 1) % ranks, 0, WORLD);       /* ring_send */
    MPI_Recv(b, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, IGNORE); /* ring_receive */
    MPI_Barrier(WORLD);
  }
  if (me == 1) MPI_Recv(b, 1, MPI_INT, 0, 1, WORLD, IGNORE); /* before_bcast */
  MPI_Bcast(a, 1, MPI_INT, 0, WORLD);                        /* bcast */
  if (me == 0) MPI_Ssend(a, 1, MPI_INT, 1, 1, WORLD);
}

static void returned_errors(void) {
  MPI_Win window;
  int class;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (me == 0) MPI_Send(a, 1, MPI_INT, 5, 0, WORLD);                           /* ignored */
  if (me == 1) MPI_Error_class(MPI_Send(a, -1, MPI_INT, 0, 0, WORLD), &class); /* handled */
  MPI_Win_create(a, 64, 4, MPI_INFO_NULL, WORLD, &window);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  if (me == 0) MPI_Put(b, 1, MPI_INT, 1, 0, 1, MPI_INT, window); /* no_epoch */
  MPI_Win_free(&window);
}

static void bad_rank(void) {
  if (me == 0) MPI_Recv(a, 1, MPI_INT, 1, 0, WORLD, IGNORE);
  if (me == 1) pause();
  if (me == 2) usleep(100000), MPI_Send(a, 1, MPI_INT, 77, 0, WORLD); /* bad_rank */
}

static void truncated(void) {
  MPI_Request request;
  if (me == 0) MPI_Send(a, 10, MPI_INT, 1, 0, WORLD); /* too_long */
  if (me == 1) MPI_Irecv(b, 5, MPI_INT, 0, 0, WORLD, &request);
  if (me == 1) MPI_Wait(&request, IGNORE); /* truncated */
}

static void bad_type(void) {
  MPI_Datatype type;
  if (me == 1) MPI_Type_contiguous(-1, MPI_INT, &type); /* bad_type */
  MPI_Barrier(WORLD);
}

static void too_late(void) {
  MPI_Finalize();
  if (me == 1) MPI_Comm_rank(WORLD, &me); /* too_late */
  exit(0);
}

static void bad_buffer(void) {
  if (me == 1) MPI_Send((void*)8, 4, MPI_INT, 0, 0, WORLD); /* bad_buffer */
  if (me == 0) MPI_Recv(b, 4, MPI_INT, 1, 0, WORLD, IGNORE);
}

static void own_crash(void) {
  const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
  for (int i = 0; i < 5 && me == ranks - 1; i++) {
    struct sigaction action;
    sigaction(crashes[i], NULL, &action);
    printf("%d", action.sa_handler == SIG_DFL), fflush(stdout);
  }
  if (me == ranks - 1) abort();
  MPI_Barrier(WORLD);
}

/* Each pair of ranks hangs in its own way. */
static MPI_Comm pair;
static MPI_Group partner;
static void make_pairs(void) {
  MPI_Group both;
  const int other = 1 - me % 2;
  MPI_Comm_split(WORLD, me / 2, me, &pair);
  MPI_Comm_group(pair, &both);
  MPI_Group_incl(both, 1, &other, &partner);
}

static void hang_in_messages(void) {
  MPI_Message message;
  MPI_Request request;
  int done = 0, size = sizeof b;
  void* buffer;
  make_pairs();
  const int other = 1 - me % 2;
  if (me == 0) MPI_Ssend(a, 1, MPI_INT, other, 0, pair);
  for (int i = 0; me == 1 && i < 2; i++) MPI_Mprobe(other, 0, pair, &message, IGNORE);
  if (me / 2 == 1) MPI_Irecv(a, 1, MPI_INT, other, 0, pair, &request);
  while (me / 2 == 1 && !done) MPI_Test(&request, &done, IGNORE), usleep(1000);
  MPI_Buffer_attach(b, size);
  MPI_Bsend(a, 1 << 19, MPI_INT, other, 0, pair);
  MPI_Buffer_detach(&buffer, &size);
}

static void hang_in_windows(void) {
  MPI_Win window;
  void* memory;
  make_pairs();
  /* In turn: Open MPI 4 gives the shared memory of all pairs one name. */
  for (int turn = 0; turn < ranks / 2; turn++) {
    if (turn == me / 2) MPI_Win_allocate(64, 4, MPI_INFO_NULL, pair, &memory, &window);
    MPI_Barrier(WORLD);
  }
  if (me == 0) MPI_Win_fence(0, window);
  if (me == 1) MPI_Barrier(pair);
  if (me / 2 == 1) MPI_Win_post(partner, 0, window), MPI_Win_wait(window);
  if (me == 4) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window), MPI_Win_flush(0, window);
  MPI_Barrier(pair);
  if (me == 4) MPI_Recv(a, 1, MPI_INT, 1, 0, pair, IGNORE);
  MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
  MPI_Put(a, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
  MPI_Win_unlock(0, window);
}

static void hang_in_making(void) {
  MPI_Comm made;
  MPI_Group both;
  make_pairs();
  const int other = 1 - me % 2;
  MPI_Comm_group(pair, &both);
  if (me / 2 == 0) MPI_Intercomm_create(MPI_COMM_SELF, 0, pair, other, 10 + me, &made);
  if (me == 2) MPI_Comm_create_group(pair, both, 0, &made);
  if (me / 2 == 2)
    MPI_Dist_graph_create_adjacent(pair, me == 4, &other, a, 0, &other, a, MPI_INFO_NULL, 0, &made);
  if (me / 2 == 2) MPI_Neighbor_allgather(a, 1, MPI_INT, b, 1, MPI_INT, made);
  MPI_Recv(a, 1, MPI_INT, other, 0, pair, IGNORE);
}

#if MPI_VERSION >= 4
static void hang_in_partitions(void) {
  MPI_Request request;
  if (me == 0) MPI_Psend_init(a, 4, 2, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request);
  if (me == 1) MPI_Precv_init(a, 4, 2, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  if (me == 0) MPI_Pready_range(0, 2, request), MPI_Recv(b, 1, MPI_INT, 1, 0, WORLD, IGNORE);
  MPI_Wait(&request, IGNORE);
}
#endif

int main(int argc, char** argv) {
  setenv("SINGLE_THREAD", "1", 1);
  if (!strcmp(argv[1], "too_early")) MPI_Barrier(WORLD); /* too_early */
  const struct scenario scenarios[] = {
    SCENARIO(mismatches),
    SCENARIO(leftovers),
    SCENARIO(buffering),
    SCENARIO(returned_errors),
    SCENARIO(bad_rank),
    SCENARIO(truncated),
    SCENARIO(bad_type),
    SCENARIO(too_late),
    SCENARIO(bad_buffer),
    SCENARIO(own_crash),
    SCENARIO(hang_in_messages),
    SCENARIO(hang_in_windows),
    SCENARIO(hang_in_making),
#if MPI_VERSION >= 4
    SCENARIO(hang_in_partitions),
#endif
    {0}
  };
  return run_scenario(scenarios, argc, argv);
}
