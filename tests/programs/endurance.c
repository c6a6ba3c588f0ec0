/* Seeded random traffic of every kind that a checkpoint must carry: endurance traffic SEED ROUNDS
 * THREADS. With a negative seed, each round is small and comes 300 times. Each rank writes its own
 * account to truth.RANK:
 *
 *   F function calls bytes     totals
 *   S class calls              how many calls have posted sends of a class of tags (tag / 100)
 *   R class calls              how many have completed receives
 *   M from tag bytes sent received   one of the last messages, with the numbers of those two calls
 */
#include "scenarios.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <weft.h>

/* clang-format off */
#define FUNCTIONS(F)                                                                          \
  F(Send) F(Isend) F(Recv) F(Irecv) F(Start) F(Wait) F(Waitany) F(Test) F(Mprobe) F(Mrecv)    \
  F(Cancel) F(Allreduce) F(Ibarrier) F(Comm_rank) F(Comm_dup) F(Comm_free) F(Type_contiguous) \
  F(Type_commit) F(Type_free) F(Send_init) F(Recv_init) F(Request_free)
/* clang-format on */
#define AS_NUMBER(name) name,
#define AS_TEXT(name) #name,
enum { FUNCTIONS(AS_NUMBER) functions };
#define CALL(name, ...) (own->calls[name]++, MPI_##name(__VA_ARGS__))

enum { slots = 24, longest = 48, batch = 40, logged = 1 << 19, max_ranks = 8 };
/* Tags of a thread's class, after those of 10 * distance + 0 to 3. */
enum { persistent_tag = 4, cancelled_tag = 98, lagging_tag = 99, handed_class = 2 };

struct receive {
  MPI_Request request;
  int function, is_persistent;
  int64_t data[longest];
};
struct worker {
  int class;
  MPI_Comm comm, lagging, passing;
  long calls[functions], bytes[functions];
  uint64_t own_seed;
  struct receive receives[slots];
};
static struct message {
  int from, tag, bytes;
  long sent, received;
} messages[3][logged];
static long posts[3], completions[3];
static struct worker workers[2];
static struct receive handed[4];
static atomic_long handed_over, handed_back;

static int pick(uint64_t* seed, int count) {
  *seed = *seed * 6364136223846793005u + 1442695040888963407u;
  return (int)((*seed >> 33) % (unsigned)count);
}

static void note(struct worker* own, int function, const int64_t* data, const MPI_Status* status) {
  int bytes;
  PMPI_Get_count(status, MPI_BYTE, &bytes);
  const int class = status->MPI_TAG / 100;
  const long number = completions[class]++;
  messages[class][number % logged] =
      (struct message){status->MPI_SOURCE, status->MPI_TAG, bytes, data[0], number};
  own->bytes[function] += bytes;
}

static void complete(struct worker* own, struct receive* receive) {
  MPI_Status status;
  int is_done = 0;
  if (receive->function == 0) return;
  if (pick(&own->own_seed, 4) == 0) CALL(Test, &receive->request, &is_done, &status);
  if (!is_done) CALL(Wait, &receive->request, &status);
  note(own, receive->function, receive->data, &status);
  if (receive->is_persistent) CALL(Request_free, &receive->request);
  receive->function = 0;
}

/* Slot 0 stays open for long. */
static void complete_any(struct worker* own) {
  static __thread MPI_Request requests[slots];
  MPI_Status status;
  int index;
  for (int i = 0; i < slots; i++) {
    const struct receive* receive = &own->receives[i];
    requests[i] = i > 0 && receive->function == Irecv ? receive->request : MPI_REQUEST_NULL;
  }
  CALL(Waitany, slots, requests, &index, &status);
  if (index == MPI_UNDEFINED) return;
  note(own, Irecv, own->receives[index].data, &status);
  own->receives[index].function = 0;
}

static void send_one(struct worker* own, int to, int tag, int items, MPI_Comm comm) {
  int64_t data[longest] = {posts[tag / 100]++};
  MPI_Request request;
  const int is_blocking = pick(&own->own_seed, 2);
  if (is_blocking) CALL(Send, data, items, MPI_INT64_T, to, tag, comm);
  if (!is_blocking) CALL(Isend, data, items, MPI_INT64_T, to, tag, comm, &request);
  if (!is_blocking) CALL(Wait, &request, MPI_STATUS_IGNORE);
  own->bytes[is_blocking ? Send : Isend] += 8 * items;
}

/* A tag has one sender, and receives are posted in the order of sending, so wildcards are safe. */
static void receive_one(struct worker* own, int from, int tag, MPI_Comm comm) {
  const int way = pick(&own->own_seed, 8), wildcard = pick(&own->own_seed, 4);
  const int source = wildcard == 0 ? MPI_ANY_SOURCE : from,
            asked = wildcard == 1 ? MPI_ANY_TAG : tag;
  int64_t data[longest];
  MPI_Status status;
  if (way < 2) {
    CALL(Recv, data, longest, MPI_INT64_T, source, asked, comm, &status);
    return note(own, Recv, data, &status);
  }
  if (way == 2) {
    MPI_Message message;
    CALL(Mprobe, source, asked, comm, &message, &status);
    CALL(Mrecv, data, longest, MPI_INT64_T, &message, &status);
    return note(own, Mprobe, data, &status);
  }
  const int slot = pick(&own->own_seed, 20000) == 0 ? 0 : 1 + pick(&own->own_seed, slots - 1);
  struct receive* receive = &own->receives[slot];
  complete(own, receive);
  receive->is_persistent = way == 3;
  receive->function = way == 3 ? Start : Irecv;
  if (way != 3)
    CALL(Irecv, receive->data, longest, MPI_INT64_T, source, asked, comm, &receive->request);
  if (way == 3)
    CALL(Recv_init, receive->data, longest, MPI_INT64_T, source, asked, comm, &receive->request);
  if (way == 3) CALL(Start, &receive->request);
  if (way == 4) complete_any(own);
}

/* The first thread posts these receives, and the second completes them. */
static void hand_over(struct worker* own, long round, long rounds) {
  if (own->class == 0) {
    while (round - handed_back >= 4) sched_yield();
    send_one(own, (me + 1) % ranks, 100 * handed_class, 1 + round % 7, WORLD);
    struct receive* receive = &handed[round % 4];
    receive->function = Irecv;
    CALL(Irecv, receive->data, longest, MPI_INT64_T, MPI_ANY_SOURCE, 100 * handed_class, WORLD,
         &receive->request);
    handed_over++;
  }
  for (; own->class == 1 && handed_back < (round + 1 == rounds ? rounds : round - 1);
       handed_back++) {
    while (handed_over <= handed_back) sched_yield();
    complete(own, &handed[handed_back % 4]);
  }
}

static void renew_handles(struct worker* own, MPI_Datatype* type) {
  MPI_Request request;
  int64_t data[longest];
  CALL(Comm_free, &own->passing);
  CALL(Comm_dup, own->lagging, &own->passing);
  CALL(Type_free, type);
  CALL(Type_contiguous, 2, MPI_DOUBLE, type);
  CALL(Type_commit, type);
  CALL(Irecv, data, 1, *type, me, 100 * own->class + cancelled_tag, own->comm, &request);
  CALL(Cancel, &request);
  CALL(Wait, &request, MPI_STATUS_IGNORE);
}

static void* work(void* argument) {
  struct worker* own = argument;
  const long rounds = number(3), lag = 50;
  const int base = 100 * own->class, next = (me + 1) % ranks, previous = (me + ranks - 1) % ranks;
  const int repeats = number(2) < 0;
  uint64_t seed = number(2) + own->class;
  int64_t repeated[3], data[longest];
  MPI_Request persistent[max_ranks], barrier = MPI_REQUEST_NULL;
  MPI_Datatype type;
  MPI_Status status;
  CALL(Type_contiguous, 2, MPI_DOUBLE, &type);
  for (int distance = 0; distance < ranks; distance++)
    CALL(Send_init, repeated, 3, MPI_INT64_T, (me + distance) % ranks,
         base + 10 * distance + persistent_tag, own->comm, &persistent[distance]);
  weft_region_begin("rounds");
  for (long round = 0; round < rounds; round++) {
    if (repeats) seed = own->own_seed = (number(2) + round / 300) * 0x9e3779b97f4a7c15u;
    const int distance = pick(&seed, ranks), count = 1 + pick(&seed, repeats ? 4 : batch);
    const int is_passing = pick(&seed, 4) == 0;
    MPI_Comm comm = is_passing ? own->passing : own->comm;
    int tags[batch], rank;
    for (int i = 0; i < count; i++) {
      tags[i] = base + 10 * distance + pick(&seed, is_passing ? 4 : 5);
      if (tags[i] % 10 != persistent_tag) {
        send_one(own, (me + distance) % ranks, tags[i], 1 + pick(&own->own_seed, longest / 2),
                 comm);
        continue;
      }
      repeated[0] = posts[own->class]++;
      CALL(Start, &persistent[distance]);
      CALL(Wait, &persistent[distance], MPI_STATUS_IGNORE);
      own->bytes[Start] += sizeof repeated;
    }
    send_one(own, next, base + lagging_tag, repeats ? 1 : 1 + round % 5, own->lagging);
    for (int i = 0; i < count; i++)
      receive_one(own, (me + ranks - distance) % ranks, tags[i], comm);
    if (round >= lag) {
      CALL(Recv, data, longest, MPI_INT64_T, previous, base + lagging_tag, own->lagging, &status);
      note(own, Recv, data, &status);
    }
    /* The ranks' traces fill at different rates. */
    for (int i = pick(&own->own_seed, 1 + 60 * me); i > 0; i--) CALL(Comm_rank, WORLD, &rank);
    if (number(4) > 1) hand_over(own, round, rounds);
    if (repeats ? pick(&seed, 2) : round % 16 == 15) {
      CALL(Allreduce, MPI_IN_PLACE, data, 2, MPI_INT64_T, MPI_BOR, own->comm);
      own->bytes[Allreduce] += 32;
    }
    if (round % (repeats ? 1024 : 128) == 127) renew_handles(own, &type);
    if (round % 1000 == 0)
      CALL(Wait, &barrier, MPI_STATUS_IGNORE), CALL(Ibarrier, own->comm, &barrier);
  }
  weft_region_end();
  for (long left = rounds < lag ? rounds : lag; left > 0; left--) {
    CALL(Recv, data, longest, MPI_INT64_T, previous, base + lagging_tag, own->lagging, &status);
    note(own, Recv, data, &status);
  }
  for (int i = 0; i < slots; i++) complete(own, &own->receives[i]);
  for (int i = 0; i < ranks; i++) CALL(Request_free, &persistent[i]);
  CALL(Wait, &barrier, MPI_STATUS_IGNORE);
  CALL(Type_free, &type);
  for (MPI_Comm* comm = &own->comm; comm <= &own->passing; comm++) CALL(Comm_free, comm);
  return NULL;
}

static void write_truth(void) {
  const char* names[] = {FUNCTIONS(AS_TEXT)};
  char name[32];
  snprintf(name, sizeof name, "truth.%d", me);
  FILE* file = fopen(name, "w");
  for (int i = 0; i < functions; i++)
    fprintf(file, "F MPI_%s %ld %ld\n", names[i], workers[0].calls[i] + workers[1].calls[i],
            workers[0].bytes[i] + workers[1].bytes[i]);
  for (int class = 0; class < 3; class ++) {
    fprintf(file, "S %d %ld\nR %d %ld\n", class, posts[class], class, completions[class]);
    for (const struct message* m = messages[class]; m < messages[class] + logged && m->bytes; m++)
      fprintf(file, "M %d %d %d %ld %ld\n", m->from, m->tag, m->bytes, m->sent, m->received);
  }
  fclose(file);
}

static void traffic(void) {
  pthread_t second;
  CHECK(ranks <= max_ranks);
  for (struct worker* own = workers; own < workers + number(4); own++) {
    own->class = (int)(own - workers);
    own->own_seed = 1000 * number(2) + 10 * me + own->class;
    for (MPI_Comm* comm = &own->comm; comm <= &own->passing; comm++) CALL(Comm_dup, WORLD, comm);
  }
  if (number(4) > 1) pthread_create(&second, NULL, work, workers + 1);
  work(workers);
  if (number(4) > 1) pthread_join(second, NULL);
  write_truth();
}

int main(int argc, char** argv) {
  if (argv[4][0] == '1') setenv("SINGLE_THREAD", "1", 1);
  return run_scenario((struct scenario[]){SCENARIO(traffic), {0}}, argc, argv);
}
