/* Planted losses of 300 ms beyond late messages. A comment at the end of a line names it. */
#include <fcntl.h>
#include <sys/socket.h>
#include <time.h>
#include "scenarios.h"

static int data[1 << 20];
static void work(long milliseconds) { usleep(1000 * milliseconds); }
static void be_late_on(int rank) {
  MPI_Barrier(WORLD);
  if (me == rank) work(300);
}

static MPI_Win make_window(void) {
  MPI_Win window;
  MPI_Win_create(data, sizeof data, 1, MPI_INFO_NULL, WORLD, &window); /* create */
  return window;
}

static void windows(void) {
  be_late_on(1);
  MPI_Win window = make_window();
  MPI_Win_fence(0, window);
  be_late_on(1);
  if (me == 0) MPI_Put(data + 100, 10, MPI_INT, 1, 0, 10, MPI_INT, window);
  if (me == 0) MPI_Get(data + 200, 3, MPI_INT, 1, 400, 3, MPI_INT, window);
  MPI_Win_fence(0, window); /* fence */
  be_late_on(1);
  MPI_Win_free(&window); /* free */
}

static void epochs(void) {
  MPI_Win window = make_window();
  MPI_Group world, other;
  MPI_Comm_group(WORLD, &world);
  MPI_Group_excl(world, 1, &me, &other);
  for (int late = 1; late >= 0; late--) {
    be_late_on(late);
    if (me == 0) {
      MPI_Win_start(other, 0, window);
      MPI_Put(data + 100, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
      MPI_Win_complete(window);
    } else {
      MPI_Win_post(other, 0, window);
      MPI_Win_wait(window); /* exposed */
    }
  }
  MPI_Win_free(&window);
}

/* The flush makes sure of the lock. Rank 2, the target, stays in MPI. */
static void contention(void) {
  MPI_Win window = make_window();
  if (me == 0) MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
  if (me < 2) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, window);
    MPI_Get(data + 100, 1, MPI_INT, 2, 0, 1, MPI_INT, window);
    MPI_Win_flush(2, window);
    if (me == 1) MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD), work(300);
    MPI_Win_unlock(2, window);
  }
  MPI_Win_free(&window);
}

/* Says how long the origin took, as only some MPIs need the target. */
static void progress(void) {
  MPI_Win window = make_window();
  be_late_on(1);
  if (me == 0) {
    work(20);
    const double start = MPI_Wtime();
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
    MPI_Accumulate(data + 100, 1, MPI_INT, 1, 0, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_unlock(1, window);
    printf("%f\n", MPI_Wtime() - start);
  }
  MPI_Barrier(WORLD);
  MPI_Win_free(&window);
}

static void collective_file(void) {
  MPI_File file;
  MPI_File_open(WORLD, "all.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  be_late_on(1);
  MPI_File_write_at_all(file, 4 * me, data, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}

/* In a line of three, rank 2 is no neighbour of rank 0. */
static void neighbours(void) {
  MPI_Comm line;
  MPI_Cart_create(WORLD, 1, &ranks, (int[]){0}, 0, &line);
  be_late_on(2);
  MPI_Neighbor_allgather(data, 1, MPI_INT, data + 1, 1, MPI_INT, line); /* exchange */
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

/* Between polls, it computes for the argument's nanoseconds; or sleeps, if they are negative. */
static void polls(void) {
  MPI_Request request;
  const long grain = number(2);
  be_late_on(1);
  if (me == 1) return (void)MPI_Send(data, 1, MPI_INT, 0, 0, WORLD);
  MPI_Irecv(data, 1, MPI_INT, 1, 0, WORLD, &request);
  for (int done = 0; !done; MPI_Test(&request, &done, MPI_STATUS_IGNORE)) {
    if (grain < 0) usleep(-grain / 1000);
    for (const double end = now() + grain; grain > 0 && now() < end;) continue;
  }
}

static void steps(void) {
  work(50);
  MPI_Bcast(data, 1, MPI_INT, 0, WORLD);
  for (int step = 0; step < 60; step++) {
    work(step == 20 || step == 45 ? 200 : 2);
    if (step % 10 == 9) MPI_Barrier(WORLD); /* occasion */
    MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, WORLD);
  }
  work(100); /* An end as long as a step would leave open whether a step computes first or last. */
}

static void computes(void) {
  for (int step = 0; step < 20; step++) {
    for (volatile long turn = 0; turn < 10000000; turn++) continue;
    MPI_Barrier(WORLD);
  }
}

static void spin(double seconds) {
  for (const double end = MPI_Wtime() + seconds; MPI_Wtime() < end;) continue; /* spin */
}

static void watches_the_clock(void) { spin(0.3); }

/* Prints the bytes that the kernel has counted, less those of the pipe and the socket. */
static void files(void) {
  char text[400];
  long before[2], after[2];
  const int counts = open("/proc/thread-self/io", O_RDONLY);
  const long own = pread(counts, text, sizeof text - 1, 0);
  sscanf(text, "rchar: %ld wchar: %ld", &before[0], &before[1]);

  const int plain = open("plain.dat", O_CREAT | O_RDWR, 0600);
  for (int i = 0; i < 3; i++) CHECK(write(plain, data, sizeof data) > 0); /* large_write */
  for (int i = 0; i < 5000; i++) CHECK(pread(plain, data, 7, i) == 7);    /* tiny_read */
  close(plain);
  FILE* stream = fopen("stream.txt", "w+");
  for (int i = 0; i < 20000; i++) fprintf(stream, "%d\n", i);
  rewind(stream);
  while (fgets(text, sizeof text, stream)) continue;
  fclose(stream);
  int ends[4];
  CHECK(pipe(ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends + 2) == 0);
  for (int i = 0; i < 4; i += 2)
    CHECK(write(ends[i + 1], data, 50) + read(ends[i], data, 50) == 100);

  CHECK(pread(counts, text, sizeof text - 1, 0) > 0);
  sscanf(text, "rchar: %ld wchar: %ld", &after[0], &after[1]);
  printf("%ld %ld\n", after[0] - before[0] - own - 100, after[1] - before[1] - 100);
}

/* A seeded mix of calls, with a random delay before each. */
static void shuffled(void) {
  unsigned common = number(2), own = 100 * common + me;
  for (int step = 0; step < 60; step++) {
    const int kind = rand_r(&common) % 7, root = rand_r(&common) % ranks;
    const int other = (root + 1 + rand_r(&common) % (ranks - 1)) % ranks;
    usleep(rand_r(&own) % 3000);
    if (kind == 0) MPI_Barrier(WORLD);
    if (kind == 1) MPI_Bcast(data, 1, MPI_INT, root, WORLD);
    if (kind == 2) MPI_Reduce(data, data + 1, 1, MPI_INT, MPI_SUM, root, WORLD);
    if (kind == 3) MPI_Allreduce(data, data + 1, 1, MPI_INT, MPI_SUM, WORLD);
    if (kind == 4) MPI_Scan(data, data + 1, 1, MPI_INT, MPI_SUM, WORLD);
    if (kind == 5 && me == root) MPI_Send(data, 1, MPI_INT, other, 0, WORLD);
    if (kind == 6 && me == root) MPI_Ssend(data, 1, MPI_INT, other, 0, WORLD);
    if (kind >= 5 && me == other) MPI_Recv(data, 1, MPI_INT, root, 0, WORLD, MPI_STATUS_IGNORE);
  }
}

#ifdef _OPENMP
#include <omp.h>

static void uneven_loop(void) {
#pragma omp parallel num_threads(2) /* uneven */
  work(omp_get_thread_num() == 1 ? 320 : 20);
}

// The threads wait at barriers, for a section and for a lock, in an order that the seed gives.
static void shuffled_threads(void) {
  omp_lock_t lock;
  omp_init_lock(&lock);
  for (int region = 0; region < 6; region++) {
#pragma omp parallel num_threads(2)
    {
      unsigned common = number(2) + 10 * region, own = 100 * common + omp_get_thread_num();
      for (int step = 0; step < 10; step++) {
        const int kind = rand_r(&common) % 3;
        if (kind == 0) {
#pragma omp barrier
        } else if (kind == 1) {
#pragma omp critical
          usleep(rand_r(&own) % 3000);
        } else {
          omp_set_lock(&lock);
          usleep(rand_r(&own) % 3000);
          omp_unset_lock(&lock);
        }
        usleep(rand_r(&own) % 3000);
      }
    }
    MPI_Barrier(WORLD);
  }
}

// Rank 0 waits for a send that rank 1 makes after a region in which its primary thread is idle.
static void late_worker(void) {
#pragma omp parallel num_threads(2) /* late_worker */
  usleep(me == 1 && omp_get_thread_num() == 1 ? 300000 : 0);
  if (me == 1) MPI_Send(data, 1, MPI_INT, 0, 0, WORLD);
  if (me == 0) MPI_Recv(data, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
}

static void serial_part(void) {
#pragma omp parallel num_threads(2)
  work(10);
  work(300);
#pragma omp parallel num_threads(2) /* after_serial */
  work(11);
}

static void section(void) {
#pragma omp parallel num_threads(2)
  for (int i = 0; i < 10; i++) {
#pragma omp critical /* section */
    work(16);
    work(1);
  }
}

static void locked(void) {
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
  for (int i = 0; i < 10; i++) {
    omp_set_lock(&lock); /* locked */
    work(16);
    omp_unset_lock(&lock);
    work(1);
  }
}
#endif

int main(int argc, char** argv) {
  const struct scenario scenarios[] = {SCENARIO(windows),
                                       SCENARIO(epochs),
                                       SCENARIO(contention),
                                       SCENARIO(progress),
                                       SCENARIO(collective_file),
                                       SCENARIO(neighbours),
                                       SCENARIO(polls),
                                       SCENARIO(steps),
                                       SCENARIO(computes),
                                       SCENARIO(watches_the_clock),
                                       SCENARIO(files),
                                       SCENARIO(shuffled),
#ifdef _OPENMP
                                       SCENARIO(uneven_loop),
                                       SCENARIO(shuffled_threads),
                                       SCENARIO(late_worker),
                                       SCENARIO(serial_part),
                                       SCENARIO(section),
                                       SCENARIO(locked),
#endif
                                       {0}};
  return run_scenario(scenarios, argc, argv);
}
