/* Logged messages between two ranks, with nothing that came after MPI 3.1. */
#include "truth.h"

/* `bytes` is worked out here, so that it does not rest on what the tracer asks of the MPI. */
static void send_two_of(MPI_Datatype type, int bytes) {
  static int tag;
  MPI_Type_commit(&type);
  if (me == 0) {
    MPI_Send(out, 2, type, 1, tag, WORLD);
    sent(1, tag, 2 * bytes, tag);
  } else {
    MPI_Recv(in[0], 3, type, 0, tag, WORLD, MPI_STATUS_IGNORE);
    received(0, tag, 2 * bytes, tag);
  }
  MPI_Type_free(&type);
  tag++;
}

static void datatypes(void) {
  MPI_Datatype type, vector;
  MPI_Type_contiguous(3, MPI_INT, &type);
  send_two_of(type, 12);
  MPI_Type_vector(5, 2, 4, MPI_DOUBLE, &vector);
  MPI_Type_dup(vector, &type);
  send_two_of(type, 80);
  MPI_Type_indexed(2, (int[]){1, 6}, (int[]){0, 3}, MPI_SHORT, &type);
  send_two_of(type, 14);
  MPI_Type_create_struct(2, (int[]){3, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){MPI_CHAR, vector},
                         &type);
  MPI_Type_free(&vector);
  send_two_of(type, 83);
  MPI_Type_create_subarray(2, (int[]){8, 8}, (int[]){3, 5}, (int[]){1, 2}, MPI_ORDER_C, MPI_FLOAT,
                           &type);
  send_two_of(type, 60);
  MPI_Type_create_resized(MPI_INT, 0, 32, &type);
  send_two_of(type, 4);
}

/* All messages have one tag and are received in reverse, so only their communicators pair them. */
static void communicators(void) {
  enum { COUNT = 5 };
  MPI_Comm comms[COUNT], alone;
  MPI_Request sends[COUNT];
  const int peers[COUNT] = {1 - me, me, 1 - me, 0, me};
  MPI_Comm_dup(WORLD, &comms[0]);
  MPI_Comm_split(WORLD, 0, -me, &comms[1]);
  MPI_Cart_create(WORLD, 1, &ranks, (int[]){1}, 0, &comms[2]);
  MPI_Comm_split(WORLD, me, 0, &alone);
  MPI_Intercomm_create(alone, 0, WORLD, 1 - me, 3, &comms[3]);
  MPI_Intercomm_merge(comms[3], me == 0, &comms[4]);
  for (int i = 0; i < COUNT; i++) {
    MPI_Isend(out, 1 + 2 * i + me, MPI_BYTE, peers[i], 0, comms[i], &sends[i]);
    sent(1 - me, 0, 1 + 2 * i + me, i);
  }
  for (int i = COUNT - 1; i >= 0; i--) {
    MPI_Recv(in[0], 99, MPI_BYTE, peers[i], 0, comms[i], MPI_STATUS_IGNORE);
    received(1 - me, 0, 2 + 2 * i - me, COUNT - i);
  }
  MPI_Waitall(COUNT, sends, MPI_STATUSES_IGNORE);
  for (int i = 0; i < COUNT; i++) MPI_Comm_free(&comms[i]);
  MPI_Comm_free(&alone);
}

int main(int argc, char** argv) {
  static const struct scenario all[] = {SCENARIO(datatypes), SCENARIO(communicators), {0}};
  return run_scenario(all, argc, argv);
}
