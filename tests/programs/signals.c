/* What a program may do that a sampler's signal could upset. Each scenario checks itself. */
#include "scenarios.h"
/* These need its _GNU_SOURCE. */
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "burn.h"

static volatile int caught;
static void count(int signal) { caught += signal > 0; }

__attribute__((noinline)) void work(double milliseconds) { BURN(milliseconds); }

static void in_threads(int number, size_t stack, void* (*routine)(void*)) {
  pthread_t threads[8];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (stack > 0) pthread_attr_setstacksize(&attributes, stack);
  for (long i = 0; i < number; i++)
    CHECK(pthread_create(&threads[i], &attributes, routine, (void*)i) == 0);
  for (int i = 0; i < number; i++) pthread_join(threads[i], NULL);
}

/* SA_RESTART restarts none of these. */
static void system_calls(void) {
  const struct timespec moment = {0, 1000};
  const int set = epoll_create1(0);
  struct epoll_event event;
  for (const double end = cpu_milliseconds() + 300; cpu_milliseconds() < end;) {
    for (volatile int turn = 0; turn < 20000; turn++) {
    }
    CHECK(nanosleep(&moment, NULL) == 0);
    CHECK(ppoll(NULL, 0, &moment, NULL) == 0);
    CHECK(pselect(0, NULL, NULL, NULL, &moment, NULL) == 0);
    CHECK(epoll_wait(set, &event, 1, 0) == 0);
  }
  errno = EDOM;
  work(50);
  CHECK(errno == EDOM);
}

static void takes_the_signal(void) {
  work(100);
  CHECK(signal(SIGURG, count) == SIG_DFL);
  for (int i = 0; i < 10; i++) raise(SIGURG), work(10);
  CHECK(caught == 10);
}

static void resets_handlers(void) {
  struct sigaction found;
  CHECK(signal(SIGURG, SIG_IGN) == SIG_DFL);
  CHECK(sigaction(SIGURG, NULL, &found) == 0 && found.sa_handler == SIG_IGN);
  for (int number = 1; number < 32; number++) signal(number, SIG_DFL);
  work(200);
}

static void waits_for_any_signal(void) {
  const struct timespec moment = {0, 1000};
  sigset_t all, none, before, pending;
  sigfillset(&all);
  sigemptyset(&none);
  for (int i = 0; i < 10; i++) {
    work(10);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    work(10);
    CHECK(sigpending(&pending) == 0 && !sigismember(&pending, SIGURG));
    CHECK(i % 2 ? ppoll(NULL, 0, &moment, &none) == 0 : sigtimedwait(&all, NULL, &moment) < 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
  }
}

static void profiles_itself(void) {
  const struct itimerval often = {{0, 10000}, {0, 10000}}, never = {{0}};
  signal(SIGPROF, count);
  setitimer(ITIMER_PROF, &often, NULL);
  while (caught < 20) work(1);
  setitimer(ITIMER_PROF, &never, NULL);
}

static void fibre(void) { work(100); }

/* Less is left than the kernel's frame for a signal takes, and below it is a guard. */
static void* on_a_full_stack(void* unused) {
  char* guard = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(guard, 4096, PROT_NONE);
  ucontext_t back, small;
  getcontext(&small);
  small.uc_stack = (stack_t){guard + 4096, 0, 1024};
  small.uc_link = &back;
  makecontext(&small, fibre, 0);
  swapcontext(&back, &small);
  return unused;
}
static void small_stacks(void) { in_threads(2, 4 * PTHREAD_STACK_MIN, on_a_full_stack); }

static void* with_own_signal_stack(void* is_large) {
  const size_t size = is_large ? 1 << 16 : sysconf(_SC_MINSIGSTKSZ);
  char* guard = mmap(NULL, 4096 + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(guard, 4096, PROT_NONE);
  stack_t own = {guard + 4096, 0, size}, found;
  CHECK(sigaltstack(&own, &found) == 0 && found.ss_flags == SS_DISABLE);
  work(250);
  CHECK(sigaltstack(NULL, &found) == 0 && found.ss_sp == own.ss_sp);
  return NULL;
}
static void signal_stacks(void) { in_threads(2, 0, with_own_signal_stack); }

static void children(void) {
  for (int i = 0; i < 6; i++) {
    int status;
    work(20);
    if (fork() == 0) {
      struct sigaction found;
      work(10);
      if (i % 2) execl("/bin/true", "true", NULL);
      _exit(sigaction(SIGURG, NULL, &found) != 0 || found.sa_handler != SIG_DFL);
    }
    CHECK(wait(&status) > 0 && status == 0);
  }
}

/* Each holds a lock that an unwinder or a handler might want. */
static void* hold_locks(void* which) {
  for (const double end = cpu_milliseconds() + 200; cpu_milliseconds() < end;) {
    void* frames[16];
    if ((long)which == 0) dlclose(dlopen("libresolv.so.2", RTLD_NOW));
    for (int i = 0; (long)which == 1 && i < 20; i++) backtrace(frames, 16);
    for (int i = 0; i < 200; i++) {
      void* volatile block = malloc(2000 + i);
      free(block);
    }
  }
  return NULL;
}
static void locks(void) { in_threads(3, 0, hold_locks); }

/* As an MPI's hooks of these functions, they must not be entered from a signal handler. */
static _Thread_local volatile int computes;
void* mmap(void* address, size_t size, int access, int flags, int file, off_t offset) {
  CHECK(!computes);
  return (void*)syscall(SYS_mmap, address, size, access, flags, file, offset);
}
int munmap(void* address, size_t size) {
  CHECK(!computes);
  return (int)syscall(SYS_munmap, address, size);
}
static void* compute_between_loads(void* unused) {
  for (int i = 0; i < 4; i++) {
    dlclose(dlopen("libresolv.so.2", RTLD_NOW));
    computes = 1;
    work(30);
    computes = 0;
  }
  return unused;
}
static void hooked_mappings(void) { in_threads(1, 0, compute_between_loads); }

/* Its table of frames is wrong, and leads to an address that cannot be read. */
void lying(long turns);
#if defined(__x86_64__)
__asm__(
    ".text\n.type lying, @function\nlying: .cfi_startproc\n push %rbp\n mov $0x1000, %rbp\n"
    ".cfi_def_cfa %rbp, 16\n1: dec %rdi\n jnz 1b\n pop %rbp\n ret\n.cfi_endproc\n"
    ".size lying, . - lying");
#else
__asm__(
    ".text\n.type lying, %function\nlying: .cfi_startproc\n mov x9, x29\n mov x29, 0x1000\n"
    ".cfi_def_cfa x29, 16\n.cfi_offset x30, -8\n1: subs x0, x0, 1\n b.ne 1b\n mov x29, x9\n ret\n"
    ".cfi_endproc\n.size lying, . - lying");
#endif
static void wrong_tables(void) {
  for (const double end = cpu_milliseconds() + 200; cpu_milliseconds() < end;) lying(1000000);
}

static void* until_cancelled(void* unused) {
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
  while (caught == 0) {
  }
  return unused;
}
static void cancels(void) {
  for (int i = 0; i < 10; i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, until_cancelled, NULL);
    work(15);
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0);
  }
}

static void workers(void) {
#pragma omp parallel num_threads(3)
  work(200);
}

/* Each sample has a new path, so that the smallest buffer fills. */
__attribute__((noinline)) void wander(int depth, unsigned way) {
  if (depth == 0) work(0.5);
  if (depth > 0 && way % 2) wander(depth - 1, way / 2 + depth), caught = 1;
  if (depth > 0 && way % 2 == 0) wander(depth - 1, way / 2 + 1), caught = 2;
}
static void* wander_and_die(void* unused) {
  while (cpu_milliseconds() < 800) wander(100, rand());
  kill(getpid(), SIGKILL);
  return unused;
}
static void killed(void) { in_threads(1, 0, wander_and_die); }

int main(int argc, char** argv) {
  const struct scenario scenarios[] = {SCENARIO(system_calls),
                                       SCENARIO(takes_the_signal),
                                       SCENARIO(resets_handlers),
                                       SCENARIO(waits_for_any_signal),
                                       SCENARIO(profiles_itself),
                                       SCENARIO(small_stacks),
                                       SCENARIO(signal_stacks),
                                       SCENARIO(children),
                                       SCENARIO(locks),
                                       SCENARIO(wrong_tables),
                                       SCENARIO(cancels),
                                       SCENARIO(workers),
                                       SCENARIO(killed),
                                       SCENARIO(hooked_mappings),
                                       {0}};
  work(0.01); /* The loader's look-up of what it calls takes much stack. */
  if (getenv("EARLY_WORKERS")) workers();
  return run_scenario(scenarios, argc, argv);
}
