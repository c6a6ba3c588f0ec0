/* Each rank logs the messages that it really sent and received, in truth.RANK. Every message of a
 * program has its own size. `order` grows with each call of one thread, or is -1 if unknown. */
#pragma once
#include "scenarios.h"

#include <fcntl.h>

static char out[1 << 16], in[64][1 << 16];

static void log_truth(char side, int from, int to, int tag, long bytes, int order) {
  char name[32];
  snprintf(name, sizeof name, "truth.%d", me);
  int file = open(name, O_WRONLY | O_CREAT | O_APPEND, 0666);
  dprintf(file, "%c %d %d %d %ld %d\n", side, from, to, tag, bytes, order);
  close(file);
}

static void sent(int to, int tag, long bytes, int order) {
  log_truth('S', me, to, tag, bytes, order);
}
static void received(int from, int tag, long bytes, int order) {
  log_truth('R', from, me, tag, bytes, order);
}

/* The rank in MPI_COMM_WORLD of a peer. */
static int world_rank(MPI_Comm comm, int peer) {
  int inter, rank;
  MPI_Group group, world;
  PMPI_Comm_test_inter(comm, &inter);
  (inter ? PMPI_Comm_remote_group : PMPI_Comm_group)(comm, &group);
  PMPI_Comm_group(WORLD, &world);
  PMPI_Group_translate_ranks(group, 1, &peer, world, &rank);
  PMPI_Group_free(&group);
  PMPI_Group_free(&world);
  return rank;
}
