/* Planted delays and hangs. A comment at the end of a line names it for the tests. */
#include <signal.h>

#include "scenarios.h"
#include "tracer/hooks/include/weft.h"

static int data[1 << 20];
static void work(long milliseconds) { usleep(1000 * milliseconds); }
static void line_up(void) { MPI_Barrier(WORLD); /* line_up */ }

static void late_sender(void) {
  line_up();
  if (me == 1) {
    work(300);
    MPI_Send(data, 1, MPI_INT, 0, 0, WORLD); /* late_send */
  }
  if (me == 0) MPI_Recv(data, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE); /* early_receive */
}

static void late_receiver(void) {
  MPI_Request request;
  line_up();
  if (me == 0) {
    MPI_Isend(data, 1 << 20, MPI_INT, 1, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* early_send */
  } else if (me == 1) {
    work(300);
    MPI_Recv(data, 1 << 20, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE); /* late_receive */
  }
}

static void polling(void) {
  MPI_Request request;
  line_up();
  if (me == 1) work(300), MPI_Send(data, 1, MPI_INT, 0, 0, WORLD);
  if (me != 0) return;
  MPI_Irecv(data, 1, MPI_INT, 1, 0, WORLD, &request);
  for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE); /* spin */
}

static void chain(void) {
  line_up();
  if (me == 0) work(300);
  if (me > 0) MPI_Recv(data, 1, MPI_INT, me - 1, 0, WORLD, MPI_STATUS_IGNORE); /* chain_receive */
  if (me + 1 < ranks) MPI_Send(data, 1, MPI_INT, me + 1, 0, WORLD);            /* chain_send */
}

/* The last rank takes the argument's milliseconds more in the first phase. */
static void phases(void) {
  for (int step = 0; step < 4; step++) {
    line_up();
    weft_region_begin("first");
    work(20 + (me == ranks - 1 ? number(2) : 0));
    weft_region_end();
    MPI_Comm_size(WORLD, &ranks); /* first_phase */
    work(100);
    MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, WORLD); /* second_phase */
  }
}

static void busy(void) {
  MPI_File file;
  MPI_File_open(WORLD, "out<b>.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_write_at(file, 0, data, 100, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_read_at(file, 0, data, 10, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  for (int i = 0; i < 1000000; i++) MPI_Comm_size(WORLD, &ranks);
}

static void named(void) {
  MPI_File file;
  MPI_Comm copy; /* A longer name for the world overruns a buffer of Open MPI 5. */
  MPI_Comm_dup(WORLD, &copy);
  MPI_Comm_set_name(copy, arguments[2]);
  weft_region_begin(arguments[2]);
  MPI_File_open(copy, arguments[3], MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  work(200);
  weft_value("answer", 42);
  MPI_File_close(&file);
  weft_region_end();
}

static void halves(void) {
  MPI_Comm half, inter;
  MPI_Request requests[2];
  int rank;
  MPI_Comm_split(WORLD, me % 2, -me, &half);
  MPI_Comm_rank(half, &rank);
  MPI_Intercomm_create(half, 0, WORLD, me % 2 ? 2 : 3, 9, &inter);
  for (int i = 0; i < 20; i++) {
    MPI_Irecv(data, 10, MPI_INT, MPI_ANY_SOURCE, 5, half, &requests[0]);
    MPI_Isend(data + 10, 10, MPI_INT, 1 - rank, 5, half, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Sendrecv_replace(data, 3, MPI_INT, rank, 5, rank, 5, inter, MPI_STATUS_IGNORE);
    MPI_Bcast(data, 4, MPI_INT, 1, half);
  }
  MPI_Bcast(data, 4, MPI_INT, me % 2 ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL, inter);
  MPI_Ibarrier(half, &requests[0]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

static void probe_and_swap(void) {
  MPI_Request requests[2];
  if (me == 1) work(300);
  for (int count = 1; me == 1 && count <= 3; count++) MPI_Send(data, count, MPI_INT, 0, 0, WORLD);
  if (me != 0) return;
  MPI_Probe(1, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Recv(data, 9, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
  for (int i = 0; i < 2; i++) MPI_Irecv(data + 9 * i, 9, MPI_INT, 1, 0, WORLD, &requests[i]);
  for (int i = 2; i-- > 0;) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
}

static void threads(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
  work(300);
  line_up();
}

static void ring_deadlock(void) {
  MPI_Datatype column;
  MPI_Type_vector(3, 1, 4, MPI_INT, &column);
  MPI_Type_commit(&column);
  if (me < 3) MPI_Recv(data, 2, column, (me + 1) % 3, 7, WORLD, MPI_STATUS_IGNORE); /* ring */
}

static void head_to_head(void) { MPI_Send(data, 1 << 20, MPI_INT, 1 - me, 0, WORLD); }

static void wrong_order(void) {
  if (me == 2) MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, WORLD); /* odd_collective */
  line_up();
  pause();
}

static void wrong_tag(void) {
  MPI_Request requests[2];
  if (me == 1) MPI_Send(data, 1, MPI_INT, 0, 1, WORLD), MPI_Send(data, 5, MPI_INT, 0, 43, WORLD);
  if (me != 0) return;
  MPI_Irecv(data, 1, MPI_INT, 1, 1, WORLD, &requests[0]);
  MPI_Irecv(data + 1, 5, MPI_INT, 1, 42, WORLD, &requests[1]); /* tag_42 */
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

/* Ranks 0 and 1 wait for each other, but the slow rank 2 can still meet the wildcard. */
static void slow_rank(void) {
  line_up();
  if (me == 2) pause();
  MPI_Recv(data, 1, MPI_INT, me == 0 ? MPI_ANY_SOURCE : 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void skipped_barrier(void) {
  if (me != 1) line_up();
}

static void crash(void) {
  line_up();
  if (me == 1) work(500), number(2) ? MPI_Abort(WORLD, 3) : raise(SIGKILL); /* crash */
  /* MPICH 5 returns from MPI_Abort, and the job could end in order before the launcher kills it. */
  if (me == 1) MPI_Comm_size(WORLD, &ranks), pause();
  line_up();
}

int main(int argc, char** argv) {
  const struct scenario all[] = {
      SCENARIO(late_sender),     SCENARIO(late_receiver), SCENARIO(polling),
      SCENARIO(chain),           SCENARIO(phases),        SCENARIO(busy),
      SCENARIO(named),           SCENARIO(halves),        SCENARIO(probe_and_swap),
      SCENARIO(threads),         SCENARIO(ring_deadlock), SCENARIO(head_to_head),
      SCENARIO(wrong_order),     SCENARIO(wrong_tag),     SCENARIO(slow_rank),
      SCENARIO(skipped_barrier), SCENARIO(crash),         {0}};
  return run_scenario(all, argc, argv);
}
