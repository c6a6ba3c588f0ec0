/* What a process can do before MPI starts, and beside it. usage: starts WAY [ARGUMENT] */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft.h>

static char** arguments;

static int is(const char* way) { return !strcmp(arguments[1], way); }

static void start_helper(void) {
  char command[4096];
  snprintf(command, sizeof command, "%s marks", arguments[0]);
  if (system(command) != 0) exit(1);
}

static pthread_barrier_t all_there;

static void* stay_idle(void* unused) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  pthread_barrier_wait(&all_there);
  pthread_barrier_wait(&all_there);
  return unused;
}

static void print_address_space(void) {
  char line[200];
  FILE* status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status))
    if (!strncmp(line, "VmSize:", 7)) printf("%ld\n", strtol(line + 7, NULL, 10));
  fflush(stdout);
}

/* Prints the KiB in use before, while and after 40 threads idle. */
static void keep_idle_threads(void) {
  pthread_t threads[40];
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 16);
  pthread_barrier_init(&all_there, NULL, 41);
  print_address_space();
  for (int i = 0; i < 40; i++) pthread_create(&threads[i], &small, stay_idle, NULL);
  pthread_barrier_wait(&all_there);
  print_address_space();
  if (arguments[2]) raise(SIGKILL);
  pthread_barrier_wait(&all_there);
  for (int i = 0; i < 40; i++) pthread_join(threads[i], NULL);
  print_address_space();
}

static void* ask_size(void* unused) { return MPI_Comm_size(MPI_COMM_WORLD, &(int){0}), unused; }

/* Waits for the file "go". Then it may close the tracer's descriptors, and records on. */
static void outlive_folder(void) {
  close(open("ready", O_CREAT | O_WRONLY, 0666));
  while (access("go", F_OK) != 0) usleep(1000);
  for (int file = 3; arguments[2] && file < 256; file++) {
    char link[64], target[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, target, sizeof target - 1) > 0 && strstr(target, "/run-001")) close(file);
  }
  for (int i = 0; i < 100000; i++) ask_size(NULL);
  pthread_t thread;
  pthread_create(&thread, NULL, ask_size, NULL);
  pthread_join(thread, NULL);
}

/* Reads from a pipe that has taken the numbers of the tracer's counters. */
static void take_counters(void) {
  int ends[2], taken = 0;
  char word[8];
  if (pipe2(ends, O_NONBLOCK) != 0 || write(ends[1], "precious", 8) != 8) exit(1);
  for (int file = 3; file < 256; file++) {
    char link[64], target[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, target, sizeof target - 1) > 0 && strstr(target, "perf_event"))
      taken = dup2(ends[0], file);
  }
  for (int i = 0; i < 5; i++) ask_size(NULL);
  printf("%d\n", taken > 0 ? (int)read(taken, word, 8) : -2);
}

static void* run(void* unused) {
  int level;
  if (is("main_exits")) usleep(20000);
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
  weft_value("step", 2);
  for (int i = 0; i < 10; i++) MPI_Barrier(MPI_COMM_WORLD);
  if (is("helpers")) start_helper();
  if (is("idle")) keep_idle_threads();
  if (is("outlives")) outlive_folder();
  if (is("takes_counters")) take_counters();
  MPI_Finalize();
  if (is("helpers")) start_helper();
  exit(0);
}

int main(int argc, char** argv) {
  pthread_t thread;
  arguments = argv;
  if (is("marks") || is("forks") || is("helpers")) weft_value("step", 1);
  if (is("marks")) return 0;
  if (is("forks") && fork() != 0) return wait(NULL) < 0;
  if (is("helpers")) start_helper();
  if (is("moves")) {
    char own[32];
    snprintf(own, sizeof own, "work.%d", getpid());
    if (mkdir(own, 0777) != 0 || chdir(own) != 0) return 1;
  }
  if (!is("main_exits")) run(NULL);
  pthread_create(&thread, NULL, run, NULL);
  pthread_exit(NULL);
}
