/* usage: long_lives SEED
 * Begins things of a few random kinds, and ends each some checkpoints later. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft.h>

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE

struct thing {
  int tag, sent[8], got[8];
  MPI_Request requests[2];
  MPI_Comm comm;
  MPI_Win window;
  MPI_File file;
  MPI_Datatype type;
  MPI_Message message;
  pthread_t thread;
  sem_t may_end;
};
static int me, next, previous;

static void send_one(struct thing* t) { MPI_Send(t->sent, 2, MPI_INT, next, t->tag, t->comm); }
static void receive(struct thing* t) {
  MPI_Recv(t->got, 8, MPI_INT, previous, t->tag, t->comm, NO_STATUS);
}
static void complete(struct thing* t) { MPI_Wait(t->requests, NO_STATUS); }
static void send_and_wait(struct thing* t) { send_one(t), complete(t); }
static void receive_and_wait(struct thing* t) { receive(t), complete(t); }
static void post(struct thing* t) {
  MPI_Irecv(t->got, 8, MPI_INT, previous, t->tag, t->comm, t->requests);
}
static void post_for_any(struct thing* t) {
  MPI_Irecv(t->got, 8, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, t->comm, t->requests);
}
static void cancel(struct thing* t) { MPI_Cancel(t->requests), complete(t); }
static void offer(struct thing* t) {
  MPI_Issend(t->sent, 3, MPI_INT, next, t->tag, t->comm, t->requests);
}
static void post_before_another(struct thing* t) { post(t), send_one(t), send_one(t), receive(t); }
static void probe(struct thing* t) {
  send_one(t);
  MPI_Mprobe(previous, t->tag, t->comm, &t->message, NO_STATUS);
}
static void receive_probed(struct thing* t) {
  MPI_Mrecv(t->got, 8, MPI_INT, &t->message, NO_STATUS);
}
static void prepare(struct thing* t) {
  MPI_Recv_init(t->got, 8, MPI_INT, previous, t->tag, t->comm, &t->requests[0]);
  MPI_Send_init(t->sent, 4, MPI_INT, next, t->tag, t->comm, &t->requests[1]);
}
static void start(struct thing* t) {
  MPI_Status statuses[2];
  MPI_Startall(2, t->requests), MPI_Waitall(2, t->requests, statuses);
  MPI_Request_free(&t->requests[0]), MPI_Request_free(&t->requests[1]);
}
static void reduce(struct thing* t) {
  MPI_Iallreduce(t->sent, t->got, 2, MPI_INT, MPI_SUM, t->comm, t->requests);
}
static void broadcast_early(struct thing* t) {
  if (me == 0) MPI_Bcast(t->sent, 1, MPI_INT, 0, t->comm);
}
static void broadcast_late(struct thing* t) {
  if (me != 0) MPI_Bcast(t->sent, 1, MPI_INT, 0, t->comm);
}
static void post_with_a_type(struct thing* t) {
  MPI_Type_vector(3, 1, 2, MPI_INT, &t->type), MPI_Type_commit(&t->type);
  MPI_Irecv(t->got, 1, t->type, previous, t->tag, t->comm, t->requests);
}
static void send_with_it(struct thing* t) {
  MPI_Send(t->sent, 1, t->type, next, t->tag, t->comm), MPI_Type_free(&t->type), complete(t);
}
static void lock(struct thing* t) {
  MPI_Win_create(t->got, sizeof t->got, 1, MPI_INFO_NULL, t->comm, &t->window);
  MPI_Win_lock_all(0, t->window);
}
static void put(struct thing* t) {
  MPI_Put(t->sent, 1, MPI_INT, next, 0, 1, MPI_INT, t->window), MPI_Win_unlock_all(t->window);
  MPI_Win_free(&t->window);
}
static void open_file(struct thing* t) {
  char path[20];
  sprintf(path, "file%d", t->tag);
  MPI_File_open(t->comm, path, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &t->file);
}
static void write_file(struct thing* t) {
  MPI_File_write_at_all(t->file, me, t->sent, 1, MPI_CHAR, NO_STATUS), MPI_File_close(&t->file);
}
static void begin_region(struct thing* t) { weft_region_begin(t->tag % 2 ? "odd" : "even"); }
static void end_region(struct thing* t) { weft_value("tag", t->tag), weft_region_end(); }
static void* mark_and_sleep(void* thing) {
  weft_region_begin("helper");
  while (sem_wait(&((struct thing*)thing)->may_end) != 0) continue;
  weft_instant("woken");
  return NULL;
}
static void start_thread(struct thing* t) {
  sem_init(&t->may_end, 0, 0), pthread_create(&t->thread, NULL, mark_and_sleep, t);
}
static void join_thread(struct thing* t) { sem_post(&t->may_end), pthread_join(t->thread, NULL); }
static void poll_and_nap(struct thing* t) {
  for (int i = 0, found; i < 20; ++i)
    MPI_Iprobe(me, t->tag, t->comm, &found, NO_STATUS), usleep(200);
}
static void write_plainly(struct thing* t) {
  const int file = open("plain", O_CREAT | O_WRONLY, 0600);
  if (write(file, t->sent, sizeof t->sent) < 0) abort();
  close(file);
}

static void (*const kinds[][2])(struct thing*) = {{post, send_and_wait},
                                                  {post_for_any, send_and_wait},
                                                  {post, cancel},
                                                  {send_one, receive},
                                                  {offer, receive_and_wait},
                                                  {post_before_another, complete},
                                                  {probe, receive_probed},
                                                  {prepare, start},
                                                  {reduce, complete},
                                                  {broadcast_early, broadcast_late},
                                                  {post_with_a_type, send_with_it},
                                                  {lock, put},
                                                  {open_file, write_file},
                                                  {begin_region, end_region},
                                                  {start_thread, join_thread},
                                                  {poll_and_nap, poll_and_nap},
                                                  {write_plainly, write_plainly}};
enum { KINDS = sizeof kinds / sizeof *kinds, THINGS = 3, STEPS = 16 };

int main(int argc, char** argv) {
  static struct thing things[THINGS];
  unsigned seed = (unsigned)atoi(argv[1]);
  int ranks, kind_of[THINGS], is_alive[THINGS] = {0};
  MPI_Init(&argc, &argv), MPI_Comm_rank(WORLD, &me), MPI_Comm_size(WORLD, &ranks);
  next = (me + 1) % ranks, previous = (me + ranks - 1) % ranks;
  for (int i = 0; i < THINGS; ++i) kind_of[i] = rand_r(&seed) % KINDS;
  for (int step = 0; step < STEPS + THINGS; ++step) {
    const int i = step < STEPS ? rand_r(&seed) % THINGS : step - STEPS;
    struct thing* thing = &things[i];
    if (is_alive[i]) {
      kinds[kind_of[i]][1](thing), MPI_Comm_free(&thing->comm);
    } else if (step < STEPS) {
      thing->tag = step;
      MPI_Comm_dup(WORLD, &thing->comm), kinds[kind_of[i]][0](thing);
    }
    is_alive[i] = !is_alive[i];
    for (int n = rand_r(&seed) % 16000, value; n > 0; --n) {
      for (int own = 0; own < me; ++own) MPI_Comm_rank(WORLD, &value);
      MPI_Sendrecv(&n, 1, MPI_INT, next, 0, &value, 1, MPI_INT, previous, 0, WORLD, NO_STATUS);
    }
  }
  return MPI_Finalize();
}
