/* What a process can do around its MPI calls: end badly, fork, start threads, move, use up files.
 */
#include "scenarios.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

static void poll_times(long count) {
  int found;
  for (long i = 0; i < count; i++) MPI_Iprobe(0, 1, WORLD, &found, MPI_STATUS_IGNORE);
}

static void polls(void) {
  errno = 0;
  for (long i = number(2); i > 0; i--) {
    int size;
    errno = EDOM;
    MPI_Comm_size(WORLD, &size);
    CHECK(errno == EDOM);
    poll_times(1);
  }
}

/* Rank 1 ends in the given way, while rank 0 waits for it. */
static void dies(void) {
  const char* way = arguments[2];
  poll_times(30000);
  MPI_Barrier(WORLD);
  if (me == 1) {
    usleep(300000);
    if (!strcmp(way, "kill")) raise(SIGKILL);
    if (!strcmp(way, "segv")) signal(SIGSEGV, SIG_DFL), raise(SIGSEGV);
    if (!strcmp(way, "abort")) MPI_Abort(WORLD, 3);
    if (!strcmp(way, "_exit")) _exit(3);
    exit(3);
  }
  MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
}

/* Counts its finished calls in a file, until it is killed. The pattern shows any loss or repeat. */
static void counts(void) {
  int file = open("count", O_RDWR), value;
  volatile long* count = mmap(NULL, sizeof(long), PROT_WRITE, MAP_SHARED, file, 0);
  for (unsigned long i = 0;; *count = ++i) {
    if (__builtin_parityl(i)) {
      MPI_Comm_rank(WORLD, &value);
    } else {
      MPI_Comm_size(WORLD, &value);
    }
  }
}

static void forks(void) {
  poll_times(10);
  pid_t child = fork();
  if (child == 0) {
    for (int i = 0, flag; i < 50000; i++) MPI_Initialized(&flag);
    exit(0);
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  CHECK(system("true") == 0);
  poll_times(5);
}

static void* poll_in_thread(void* count) {
  poll_times((long)count);
  return NULL;
}

static void* poll_and_stay(void* barrier) {
  poll_times(7);
  pthread_barrier_wait(barrier);
  for (;;) pause();
}

static void threads(void) {
  pthread_t workers[12];
  static pthread_barrier_t polled;
  for (long i = 0; i < 12; i++)
    pthread_create(&workers[i], NULL, poll_in_thread, (void*)(2000 * (i + 1)));
  for (int i = 0; i < 12; i++) pthread_join(workers[i], NULL);
  pthread_barrier_init(&polled, NULL, 2);
  pthread_create(&workers[0], NULL, poll_and_stay, &polled);
  pthread_barrier_wait(&polled);
}

/* Prints the most heap that one more thread needs, with calls too irregular for the short cut. */
static void* call_irregularly(void* heap) {
  int value;
  for (int i = 0; i < 300000; i++) {
    if (rand() % 2) {
      MPI_Comm_rank(WORLD, &value);
    } else {
      MPI_Comm_size(WORLD, &value);
    }
  }
  *(struct mallinfo2*)heap = mallinfo2();
  return NULL;
}

static void memory(void) {
  struct mallinfo2 before = mallinfo2(), after;
  pthread_t worker;
  pthread_create(&worker, NULL, call_irregularly, &after);
  pthread_join(worker, NULL);
  printf("%zu\n", after.uordblks + after.hblkhd - before.uordblks - before.hblkhd);
}

static void bind_to(int first, int last) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(first, &cpus);
  CPU_SET(last, &cpus);
  CHECK(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
}

static void moves(void) {
  int value;
  bind_to(number(2), number(2));
  MPI_Comm_rank(WORLD, &value);
  bind_to(number(3), number(3));
  MPI_Comm_size(WORLD, &value);
  bind_to(number(2), number(3));
  MPI_Barrier(WORLD);
}

/* Puts a file of its own under the descriptor that the stream had. */
static void takes_descriptor(void) {
  int own = open("own", O_WRONLY | O_CREAT, 0666), taken = 0;
  for (int file = 3; file < 256; file++) {
    char link[64], target[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, target, sizeof target - 1) > 0 && strstr(target, ".stream"))
      taken = dup2(own, file);
  }
  poll_times(100000);
  struct stat status;
  CHECK(taken > 0 && fstat(taken, &status) == 0 && status.st_size == 0);
}

static void limits_file_size(void) {
  struct rlimit before, limit;
  getrlimit(RLIMIT_FSIZE, &before);
  limit = (struct rlimit){20000, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &limit);
  poll_times(2000000);
  setrlimit(RLIMIT_FSIZE, &before);
}

static void removes_trace(void) {
  CHECK(system("rm -r weft-trace") == 0);
  poll_times(100000);
}

/* With no descriptor left, it still starts a thread and makes calls. */
static void uses_up_descriptors(void) {
  struct rlimit limit;
  int files[256], count = 0;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = 256;
  setrlimit(RLIMIT_NOFILE, &limit);
  while ((files[count] = dup(1)) >= 0) count++;
  poll_times(50000);
  pthread_t worker;
  pthread_create(&worker, NULL, poll_in_thread, (void*)10);
  pthread_join(worker, NULL);
  poll_times(50000);
  while (count > 0) CHECK(close(files[--count]) == 0);
}

static void ask_times(long count) {
  for (int size; count > 0; count--) MPI_Comm_size(WORLD, &size);
}

/* MPI's own files go too, so it cannot be finalized. The lowest must come back in order. Its
 * sockets and the like stay, since UCX's thread aborts the process if they are closed. */
static void closes_all(void) {
  ask_times(50000);
  for (int file = 0; file < 1024; file++) {
    char link[64], target[2] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (file < 3 || (readlink(link, target, 1) > 0 && target[0] == '/')) close(file);
  }
  ask_times(50000);
  for (int file = 0; file < 3; file++)
    CHECK(open("own", O_WRONLY | O_CREAT | O_APPEND, 0666) == file);
  ask_times(50000);
  puts("done");
  exit(0);
}

static void* ask_once(void* unused) { return ask_times(1), unused; }

static void short_threads(void) {
  for (int i = 0; i < 10000; i++) {
    pthread_t worker;
    CHECK(pthread_create(&worker, NULL, ask_once, NULL) == 0 && pthread_join(worker, NULL) == 0);
  }
}

static volatile long interrupts;
static void ask_rank(int number) {
  int rank;
  MPI_Comm_rank(WORLD, &rank);
  interrupts++;
}

/* A timer's handler makes calls, wherever the thread is. Prints both counts. */
static void interrupted(void) {
  struct sigevent event = {
      .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM, ._sigev_un._tid = gettid()};
  timer_t timer;
  long polls = 0;
  ask_rank(0);
  signal(SIGALRM, ask_rank);
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  timer_settime(timer, 0, &(struct itimerspec){{0, 50000}, {0, 50000}}, NULL);
  for (; interrupts < 2000; polls++) poll_times(1), ask_times(1);
  timer_delete(timer);
  printf("%ld %ld\n", polls, interrupts);
}

static void loads(void) { CHECK(dlopen(getenv("PLUGIN"), RTLD_NOW) != NULL); }

int main(int argc, char** argv) {
  static const struct scenario all[] = {SCENARIO(polls),
                                        SCENARIO(dies),
                                        SCENARIO(counts),
                                        SCENARIO(forks),
                                        SCENARIO(threads),
                                        SCENARIO(memory),
                                        SCENARIO(moves),
                                        SCENARIO(takes_descriptor),
                                        SCENARIO(limits_file_size),
                                        SCENARIO(removes_trace),
                                        SCENARIO(uses_up_descriptors),
                                        SCENARIO(closes_all),
                                        SCENARIO(short_threads),
                                        SCENARIO(interrupted),
                                        SCENARIO(loads),
                                        {0}};
  return run_scenario(all, argc, argv);
}
