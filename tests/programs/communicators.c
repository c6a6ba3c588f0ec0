/* Traffic over communicators of every making, for 4 ranks. */
#include "truth.h"

#include <arpa/inet.h>
#include <signal.h>

static int next_size = 1;

/* All ranks draw the same numbers. */
static unsigned long state;
static int draw(int limit) {
  state = state * 6364136223846793005 + 1442695040888963407;
  return (int)(state >> 33) % limit;
}

/* Every rank calls this. Members send a few messages, and receive them with one kind of wildcard.
 */
static void exchange(MPI_Comm comm) {
  enum { EACH = 4 };
  int tags[4][EACH], choices[4][EACH], targets[4][EACH], own_targets[EACH], peer_of[4] = {0};
  int peers = 0, inter, count = 0, first = next_size;
  const int any_source = draw(2), any_tag = draw(2), step = draw(2) ? 1 : -1;
  MPI_Request sends[EACH], receives[4 * EACH];
  MPI_Status status;
  next_size += 4 * EACH;
  for (int i = 0; i < 4 * EACH; i++)
    tags[i / EACH][i % EACH] = draw(2), choices[i / EACH][i % EACH] = draw(1000);
  if (comm != MPI_COMM_NULL) {
    PMPI_Comm_test_inter(comm, &inter);
    (inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm, &peers);
  }
  for (int peer = 0; peer < peers; peer++) peer_of[world_rank(comm, peer)] = peer;
  for (int i = 0; i < EACH; i++)
    own_targets[i] = peers ? world_rank(comm, choices[me][i] % peers) : -1;
  PMPI_Allgather(own_targets, EACH, MPI_INT, targets, EACH, MPI_INT, WORLD);

  for (int i = 0; i < 4 * EACH; i++) {
    if (targets[i / EACH][i % EACH] != me) continue;
    MPI_Irecv(in[count], sizeof in[0], MPI_BYTE, any_source ? MPI_ANY_SOURCE : peer_of[i / EACH],
              any_tag ? MPI_ANY_TAG : tags[i / EACH][i % EACH], comm, &receives[count]);
    count++;
  }
  for (int i = 0; i < EACH && peers; i++) {
    const int bytes = first + me * EACH + i;
    (choices[me][i] / 10 % 2 ? MPI_Isend : MPI_Issend)(out, bytes, MPI_BYTE, choices[me][i] % peers,
                                                       tags[me][i], comm, &sends[i]);
    sent(own_targets[i], tags[me][i], bytes, bytes);
  }
  for (int i = 0, bytes; i < count; i++) {
    MPI_Wait(&receives[step > 0 ? i : count - 1 - i], &status);
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    received(world_rank(comm, status.MPI_SOURCE), status.MPI_TAG, bytes, first + i);
  }
  MPI_Waitall(peers ? EACH : 0, sends, MPI_STATUSES_IGNORE);
  PMPI_Barrier(WORLD);
}

static MPI_Comm derive(MPI_Comm parent, int way, int salt) {
  MPI_Comm made = MPI_COMM_NULL, half;
  MPI_Group group, part;
  MPI_Request request;
  int rank, size, inter, periodic = 1;
  if (parent == MPI_COMM_NULL) return made;
  MPI_Comm_rank(parent, &rank);
  MPI_Comm_size(parent, &size);
  MPI_Comm_test_inter(parent, &inter);
  const int colour = salt >> rank & 1, key = salt >> (4 + 2 * rank) & 3, last = size - 1;
  if (way == 0) MPI_Comm_dup(parent, &made);
  if (way == 1) MPI_Comm_idup(parent, &made, &request), MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (way == 2) MPI_Comm_split(parent, key == 3 ? MPI_UNDEFINED : colour, key, &made);
  if (way > 2 && inter) MPI_Intercomm_merge(parent, salt & 1, &made);
  if (inter) return made;
  if (way == 3) MPI_Cart_create(parent, 1, &size, &periodic, 1, &made);
  if (way == 4) MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, key, MPI_INFO_NULL, &made);
  if (way == 5 || way == 6) {
    const int left_out = salt % size;
    MPI_Comm_group(parent, &group);
    MPI_Group_excl(group, size > 1, &left_out, &part);
    if (way == 5) MPI_Comm_create(parent, part, &made);
    if (way == 6 && (rank != left_out || size == 1)) MPI_Comm_create_group(parent, part, 0, &made);
  }
  if (way >= 7 && size > 1) {
    /* The leaders are the first and the last of the parent. */
    const int upper = rank > salt % last;
    MPI_Comm_split(parent, upper, rank, &half);
    MPI_Intercomm_create(half, upper ? last - salt % last - 1 : 0, parent, upper ? 0 : last, 3,
                         &made);
    MPI_Comm_free(&half);
  }
  return made;
}

static void random_traffic(void) {
  MPI_Comm comms[6] = {WORLD, WORLD, WORLD, WORLD, WORLD, WORLD};
  state = number(2);
  for (int round = 0; round < 25; round++) {
    const int parent = draw(6), slot = 1 + draw(5), way = draw(9);
    MPI_Comm made = derive(comms[parent], way, draw(1 << 12));
    if (comms[slot] != WORLD && comms[slot] != MPI_COMM_NULL) MPI_Comm_free(&comms[slot]);
    exchange(comms[slot] = made);
    exchange(comms[draw(6)]);
  }
}

/* Rank 1 starts its idup only after a message that rank 0 sends after starting its own. */
static void late_idup(void) {
  MPI_Comm copy;
  MPI_Request request;
  if (me == 1)
    MPI_Recv(in[0], 999, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE), received(0, 0, 999, -1);
  MPI_Comm_idup(WORLD, &copy, &request);
  if (me == 0) MPI_Send(out, 999, MPI_BYTE, 1, 0, WORLD), sent(1, 0, 999, -1);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_set_name(copy, "my\ncopy");
  exchange(copy);
}

static int exchange_on_delete(MPI_Comm comm, int key, void* value, void* extra) {
  exchange(comm);
  return MPI_SUCCESS;
}

/* A communicator works while it is being freed, and after an attempt that fails. */
static void frees(void) {
  MPI_Comm world = WORLD, copy;
  int key;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  CHECK(MPI_Comm_free(&world) != MPI_SUCCESS);
  MPI_Comm_dup(WORLD, &copy);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, exchange_on_delete, &key, NULL);
  MPI_Comm_set_attr(copy, key, NULL);
  MPI_Comm_free(&copy);
}

static void topologies(void) {
  MPI_Comm grid, row, graph, spread, adjacent;
  int dims[] = {2, 2}, no[] = {0, 0}, keep[] = {0, 1}, index[] = {1, 2, 3}, edges[] = {1, 2, 0};
  int next = (me + 1) % ranks, previous = (me + ranks - 1) % ranks, one = 1;
  MPI_Cart_create(WORLD, 2, dims, no, 0, &grid);
  MPI_Cart_sub(grid, keep, &row);
  MPI_Graph_create(WORLD, 3, index, edges, 0, &graph);
  MPI_Dist_graph_create(WORLD, 1, &me, &one, &next, &one, MPI_INFO_NULL, 0, &spread);
  MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, &one, 1, &next, &one, MPI_INFO_NULL, 0,
                                 &adjacent);
  exchange(row), exchange(graph), exchange(spread), exchange(adjacent);
}

static void sessions(void) {
#ifdef MPI_SESSION_NULL
  MPI_Session session;
  MPI_Group all, halves[2];
  MPI_Comm half, across;
  int members[] = {2, 0, 1, 3};
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
  for (int i = 0; i < 2; i++) MPI_Group_incl(all, 2, &members[2 * i], &halves[i]);
  MPI_Comm_create_from_group(halves[me % 2], "same tag", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL,
                             &half);
  /* The remote group counts at the leaders alone. MPICH 4.0 reads it all the same. */
  MPI_Group remote = me == 2 || me == 1 ? halves[1 - me % 2] : all;
  MPI_Intercomm_create_from_groups(halves[me % 2], 0, remote, 0, "across", MPI_INFO_NULL,
                                   MPI_ERRORS_ARE_FATAL, &across);
  exchange(half), exchange(across);
  MPI_Session_finalize(&session);
#endif
}

static void ports(void) {
  MPI_Comm half, joined;
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Comm_split(WORLD, me == 0, me, &half);
  if (me == 0) MPI_Open_port(MPI_INFO_NULL, port);
  MPI_Bcast(port, sizeof port, MPI_CHAR, 0, WORLD);
  for (int i = 0; i < 2; i++) {
    (me == 0 ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, me == 0 ? 0 : 1, half,
                                                   &joined);
    exchange(joined);
    MPI_Comm_disconnect(&joined);
  }

  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  int end = socket(AF_INET, SOCK_STREAM, 0);
  if (me == 0)
    CHECK(!bind(end, (void*)&address, size) && !listen(end, 1) &&
          !getsockname(end, (void*)&address, &size));
  MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, WORLD);
  if (me == 0) MPI_Comm_join(accept(end, NULL, NULL), &joined);
  if (me == 1) CHECK(!connect(end, (void*)&address, size) && !MPI_Comm_join(end, &joined));
  exchange(me < 2 ? joined : MPI_COMM_NULL);
}

/* The last parent sends 7 bytes to child 1, which sends 9 back over the merged communicator. */
static void spawns(void) {
  MPI_Comm parent, bridge, all;
  MPI_Comm_get_parent(&parent);
  const int is_child = parent != MPI_COMM_NULL;
  for (int job = 0; job < (is_child ? 1 : 2); job++) {
    bridge = parent;
    if (!is_child)
      MPI_Comm_spawn(arguments[0], arguments + 1, 2, MPI_INFO_NULL, 0, WORLD, &bridge,
                     MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(bridge, is_child, &all);
    if (me == ranks - 1 && !is_child) MPI_Send(out, 7, MPI_BYTE, 1, job, bridge);
    if (me == 1 && is_child)
      MPI_Recv(in[0], 9, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, bridge, MPI_STATUS_IGNORE);
    if (me == 1 && is_child) MPI_Send(out, 9, MPI_BYTE, 0, 0, all);
    if (me == 0 && !is_child)
      MPI_Recv(in[0], 9, MPI_BYTE, MPI_ANY_SOURCE, 0, all, MPI_STATUS_IGNORE);
    int pid = getpid(), pids[8];
    MPI_Allgather(&pid, 1, MPI_INT, pids, 1, MPI_INT, all);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&bridge);
    /* Without a launcher, Open MPI kills the children that are left when their parent ends. */
    for (int child = ranks; !is_child && child < ranks + 2; child++)
      while (kill(pids[child], 0) == 0) usleep(1000);
  }
}

/* More than the emulator resolves at a time. Each is made from the last, which is then freed. */
static void many(void) {
  MPI_Comm comm, next;
  MPI_Comm_split(WORLD, 0, -me, &comm);
  for (int step = 0; step < 6000; step++) {
    if (step % 1000 == 999) {
      MPI_Comm_split(comm, 0, step / 1000 % 2 ? -me : me, &next);
    } else {
      MPI_Comm_dup(comm, &next);
    }
    MPI_Comm_free(&comm);
    comm = next;
    int rank;
    PMPI_Comm_rank(comm, &rank);
    if (rank == 0) MPI_Send(out, 1, MPI_BYTE, 1, step, comm);
    if (rank == 1) MPI_Recv(in[0], 1, MPI_BYTE, 0, step, comm, MPI_STATUS_IGNORE);
  }
}

int main(int argc, char** argv) {
  static const struct scenario all[] = {
      SCENARIO(random_traffic), SCENARIO(late_idup), SCENARIO(topologies),
      SCENARIO(frees),          SCENARIO(sessions),  SCENARIO(ports),
      SCENARIO(spawns),         SCENARIO(many),      {0}};
  return run_scenario(all, argc, argv);
}
