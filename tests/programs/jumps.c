/* Calls that are left other than by their return. */
#include "truth.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <time.h>

static sigjmp_buf back;

static void send_one(void) {
  if (me == 0) MPI_Send(out, 3, MPI_BYTE, 1, 0, WORLD), sent(1, 0, 3, 0);
  if (me == 1) MPI_Recv(in[0], 9, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE), received(0, 0, 3, 0);
}

static void jump_back(MPI_Comm* comm, int* code, ...) { siglongjmp(back, 1); }

static void set_handler(MPI_Comm_errhandler_function* function) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(function, &handler);
  MPI_Comm_set_errhandler(WORLD, handler);
}

/* Twice, since a site's first call takes another path through the tracer. */
static void out_of_errors(void) {
  set_handler(jump_back);
  for (volatile int i = 0; i < 2; i++) {
    if (!sigsetjmp(back, 0)) MPI_Send(out, -1, MPI_BYTE, !me, 0, WORLD);
    if (!sigsetjmp(back, 0)) MPI_Bcast(out, -1, MPI_BYTE, 0, WORLD);
  }
  MPI_Barrier(WORLD);
  send_one();
}

static int fail_inside(MPI_Comm comm, int key, void* value, void* state) {
  if (!sigsetjmp(back, 0)) MPI_Send(out, -1, MPI_BYTE, !me, 0, WORLD);
  return MPI_Comm_size(WORLD, &ranks);
}

/* The jump leaves the inner call alone. */
static void within_a_callback(void) {
  MPI_Comm copy;
  int key;
  set_handler(jump_back);
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, fail_inside, &key, NULL);
  MPI_Comm_dup(WORLD, &copy);
  PMPI_Comm_set_attr(copy, key, NULL);
  MPI_Comm_free(&copy);
  send_one();
}

/* ASan does not notice pthread_exit, and would keep the guards of the frames that it leaves. */
void __asan_handle_no_return(void) __attribute__((weak));

static void end_thread(MPI_Comm* comm, int* code, ...) {
  if (__asan_handle_no_return) __asan_handle_no_return();
  pthread_exit(NULL);
}
static void* send_wrongly(void* unused) {
  return MPI_Send(out, -1, MPI_BYTE, !me, 0, WORLD), unused;
}

static void ends_thread(void) {
  pthread_t thread;
  set_handler(end_thread);
  pthread_create(&thread, NULL, send_wrongly, NULL);
  pthread_join(thread, NULL);
  send_one();
}

static volatile long jumps;
static volatile sig_atomic_t may_jump;

static void leave_handler(int number) {
  sigjmp_buf near;
  if (!sigsetjmp(near, 0)) siglongjmp(near, 1); /* This one leaves nothing. */
  if (may_jump) may_jump = 0, jumps++, siglongjmp(back, 1);
}

/* A timer's handler jumps out of whatever the thread is in. These calls take no lock of MPI's. */
static void out_of_signals(void) {
  static char stack[1 << 17];
  struct sigevent event = {
      .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM, ._sigev_un._tid = gettid()};
  timer_t timer;
  MPI_Request none = MPI_REQUEST_NULL;
  int value;
  MPI_Comm_size(WORLD, &value);
  MPI_Wait(&none, MPI_STATUS_IGNORE);
  sigaltstack(&(stack_t){stack, 0, sizeof stack}, NULL);
  sigaction(
      SIGALRM,
      &(struct sigaction){.sa_handler = leave_handler, .sa_flags = number(2) ? SA_ONSTACK : 0},
      NULL);
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  timer_settime(timer, 0, &(struct itimerspec){{0, 200000}, {0, 200000}}, NULL);
  sigsetjmp(back, 1);
  while (jumps < 1000) {
    may_jump = 1;
    MPI_Comm_size(WORLD, &value);
    MPI_Wait(&none, MPI_STATUS_IGNORE);
  }
  may_jump = 0;
  timer_delete(timer);
  for (int i = 0; i < 7; i++) MPI_Comm_rank(WORLD, &value);
}

static void leave_fault(int number) { siglongjmp(back, 1); }
static void (*volatile nowhere)(void) = (void (*)(void))0x1234;
static void add_nowhere(void* in, void* out, int* count, MPI_Datatype* type) { nowhere(); }

static void out_of_a_bad_call(void) {
  MPI_Op op;
  int value = 0, sum = 0;
  signal(SIGSEGV, leave_fault);
  PMPI_Op_create(add_nowhere, 1, &op);
  if (!sigsetjmp(back, 1)) MPI_Reduce_local(&value, &sum, 1, MPI_INT, op);
  MPI_Barrier(WORLD);
}

int main(int argc, char** argv) {
  static const struct scenario all[] = {SCENARIO(out_of_errors),     SCENARIO(within_a_callback),
                                        SCENARIO(ends_thread),       SCENARIO(out_of_signals),
                                        SCENARIO(out_of_a_bad_call), {0}};
  return run_scenario(all, argc, argv);
}
