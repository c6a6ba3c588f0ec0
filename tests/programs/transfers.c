/* Collectives, one-sided calls, files and datatypes, for 3 ranks. Ignored arguments are rubbish. */
#include "scenarios.h"

#ifndef MPI_SESSION_NULL
#include <mpi-ext.h>
#define MPI_Bcast_init MPIX_Bcast_init
#endif

static int out[64], in[64], counts[] = {1, 2, 3}, places[] = {0, 16, 32};

static void collectives(void) {
  MPI_Datatype none = MPI_DATATYPE_NULL, types[] = {MPI_CHAR, MPI_SHORT, MPI_INT};
  MPI_Datatype own_types[] = {types[me], types[me], types[me]};
  int ones[] = {1, 1, 1}, size = 3, open = 0;
  MPI_Request requests[2];
  MPI_Comm line, half, inter;
  MPI_Allgather(MPI_IN_PLACE, -5, none, in, 2, MPI_INT, WORLD);
  MPI_Gatherv(out, counts[me], MPI_INT, in, me == 1 ? counts : NULL, me == 1 ? places : NULL,
              me == 1 ? MPI_INT : none, 1, WORLD);
  MPI_Scatter(out, 5, me == 2 ? MPI_SHORT : none, me == 2 ? MPI_IN_PLACE : in, 5,
              me == 2 ? none : MPI_SHORT, 2, WORLD);
  MPI_Alltoallw(out, ones, places, types, in, ones, places, own_types, WORLD);
  MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);
  MPI_Ireduce(out, in, 3, MPI_INT, MPI_SUM, 0, WORLD, &requests[0]);
  MPI_Bcast_init(out + 8, 7, MPI_CHAR, 1, WORLD, MPI_INFO_NULL, &requests[1]);
  for (int i = 0; i < 2; i++)
    MPI_Start(&requests[1]), MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Request_free(&requests[1]);
  MPI_Cart_create(WORLD, 1, &size, &open, 0, &line);
  MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, line);
  MPI_Comm_split(WORLD, me > 0, me, &half);
  MPI_Intercomm_create(half, 0, WORLD, me == 0, 99, &inter);
  MPI_Bcast(out, 6, MPI_CHAR, me == 0 ? 1 : me == 2 ? MPI_ROOT : MPI_PROC_NULL, inter);
}

static void windows(void) {
  MPI_Win window;
  int* base;
  MPI_Win_allocate(64, 4, MPI_INFO_NULL, WORLD, &base, &window);
  MPI_Win_lock_all(0, window);
  if (me == 0) {
    MPI_Put(out, 3, MPI_INT, 2, 0, 3, MPI_INT, window);
    MPI_Get(in, 2, MPI_INT, 1, 0, 2, MPI_INT, window);
    MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, in + 4, 1, MPI_INT, 1, 8, 1, MPI_INT, MPI_NO_OP,
                       window);
  }
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

static void files(void) {
  MPI_File file;
  MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, arguments[2] ? arguments[2] : "native",
                    MPI_INFO_NULL);
  MPI_File_write_at_all(file, 5 * me, out, 5, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_sync(file);
  MPI_Barrier(WORLD); /* Only so is the last rank's part sure to be there. */
  MPI_File_sync(file);
  MPI_File_read_at(file, 13, in, 10, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}

static void datatypes(void) {
  MPI_Datatype column, record, copy, parts[2];
  MPI_Aint offsets[] = {0, 8};
  MPI_Type_vector(3, 2, 4, MPI_INT, &column);
  parts[0] = MPI_DOUBLE, parts[1] = column;
  MPI_Type_create_struct(2, counts, offsets, parts, &record);
  MPI_Type_set_name(record, "record");
  MPI_Type_commit(&record);
  MPI_Type_free(&column);
  MPI_Type_dup(record, &copy);
  MPI_Sendrecv(out, 2, record, me, 0, in, 2, copy, me, 0, WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  static const struct scenario all[] = {
      SCENARIO(collectives), SCENARIO(windows), SCENARIO(files), SCENARIO(datatypes), {0}};
  return run_scenario(all, argc, argv);
}
