/* MPI with OpenMP, regions, values and polls, for the timelines that hold them all. */
#include "scenarios.h"
/* clang-format off */
#include <omp.h>
#include <sys/mman.h>
#include <weft.h>
/* clang-format on */

static void touch_pages(size_t count) {
  const size_t page = getpagesize();
  char* fresh = mmap(NULL, count * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(fresh, count * page, MADV_NOHUGEPAGE);
  for (size_t i = 0; i < count; ++i) fresh[i * page] = 1;
}

/* Each step touches 400 pages in `inner`, 200 more in `outer`, and 100 on each of two threads. */
static void steps(void) {
  for (int step = 1; step <= 3; ++step) {
#pragma omp parallel num_threads(2) /* team */
    {
      touch_pages(100);
      usleep(2000);
    }
    weft_region_begin("outer");
    touch_pages(200);
    weft_region_begin("inner");
    touch_pages(400);
    usleep(30000);
    weft_region_end();
    weft_region_end();
    weft_value("step", step);
    MPI_Sendrecv_replace(&step, 1, MPI_INT, (me + 1) % ranks, 0, (me + ranks - 1) % ranks, 0, WORLD,
                         MPI_STATUS_IGNORE);
  }
}

/* The second thread waits for a lock that the first holds. */
static void locks(void) {
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
  {
    const int is_first = omp_get_thread_num() == 0;
    if (is_first) omp_set_lock(&lock);
#pragma omp barrier
    if (!is_first) CHECK(!omp_test_lock(&lock));
#pragma omp barrier
    if (is_first) usleep(20000);
    if (!is_first) omp_set_lock(&lock);
    omp_unset_lock(&lock);
  }
}

/* Every argument is a region, a value and an instant. */
static void names(void) {
  for (char** name = arguments + 2; *name; ++name) {
    weft_region_begin(*name);
    weft_value(*name, 1);
    weft_instant(*name);
    MPI_Barrier(WORLD);
    weft_region_end();
  }
}

static void poll(int times) {
  int found, value;
  MPI_Request request;
  MPI_Irecv(&value, 1, MPI_INT, me, 1, WORLD, &request);
  for (int i = 0; i < times; ++i) {
    MPI_Test(&request, &found, MPI_STATUS_IGNORE);
    if (i % 2 == 0) MPI_Iprobe(me, 2, WORLD, &found, MPI_STATUS_IGNORE);
  }
  MPI_Send(&times, 1, MPI_INT, me, 1, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static int call_inside(MPI_Comm comm, int key, void* value, void* state) {
  int size;
  return MPI_Comm_size(WORLD, &size);
}

static void nested_call(void) {
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, call_inside, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  MPI_Comm_delete_attr(MPI_COMM_SELF, key);
}

static void polls(void) {
  poll((int)number(2));
  nested_call();
}

static void constructs(unsigned choice) {
  static omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel num_threads(1 + choice % 3)
  {
#pragma omp for schedule(dynamic) ordered
    for (int i = 0; i < 4; ++i) {
#pragma omp ordered
      usleep(50);
    }
#pragma omp critical
    usleep(100);
    omp_set_lock(&lock);
    weft_region_begin("locked");
    usleep(100);
    weft_region_end();
    omp_unset_lock(&lock);
#pragma omp single
#pragma omp taskgroup
    for (unsigned i = 0; i < choice % 5; ++i) {
#pragma omp task
      usleep(100);
    }
    if (choice % 7 == 0) {
#pragma omp parallel num_threads(2)
      usleep(100);
    }
#pragma omp master
    MPI_Barrier(WORLD);
  }
}

/* All ranks draw the same numbers from the seed. */
static void seeded(void) {
  unsigned seed = number(2);
  omp_set_max_active_levels(2);
  for (int turn = 0; turn < 30; ++turn) {
    const unsigned kind = rand_r(&seed) % 8, choice = rand_r(&seed);
    if (kind <= 2) constructs(choice);
    if (kind == 3) poll(choice % 3000);
    if (kind == 4) MPI_Pcontrol(choice % 3);
    if (kind == 5) nested_call();
    if (kind == 6) usleep(100 * me + choice % 300);
    if (kind == 7) MPI_Allreduce(MPI_IN_PLACE, &turn, 1, MPI_INT, MPI_MAX, WORLD);
  }
}

static void alltoall(void) {
  int out[64] = {0}, in[64];
  MPI_Alltoall(out, 5, MPI_INT, in, 5, MPI_INT, WORLD);
  MPI_Barrier(WORLD);
}

static void buffered(void) {
  static char room[1 << 21], data[1 << 20];
  MPI_Buffer_attach(room, sizeof room);
  if (me == 0) MPI_Bsend(data, sizeof data, MPI_CHAR, 1, 7, WORLD);
  if (me == 1) MPI_Recv(data, sizeof data, MPI_CHAR, 0, 7, WORLD, MPI_STATUS_IGNORE);
}

/* Rank 0 waits in a barrier, and rank 1 for the file "gate". */
static void gated(void) {
  while (me == 1 && access("gate", F_OK) != 0) usleep(1000);
  MPI_Barrier(WORLD);
}

static volatile int sum;

/* One binary, two ways through it. */
static void solvers(void) {
  int value = 0;
  for (int step = 0; step < 10; ++step) {
    usleep(me * (int)number(2));
    if (number(2) < 2000) {
      MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD); /* first solver */
      sum += 1;
    } else {
      MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, WORLD); /* second solver */
      sum *= 2;
    }
  }
}

int main(int argc, char** argv) {
  const struct scenario scenarios[] = {
      SCENARIO(steps),    SCENARIO(locks),    SCENARIO(names),   SCENARIO(polls), SCENARIO(seeded),
      SCENARIO(alltoall), SCENARIO(buffered), SCENARIO(solvers), SCENARIO(gated), {0}};
  return run_scenario(scenarios, argc, argv);
}
