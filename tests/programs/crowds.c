/* Many threads or many requests at once, on two ranks. */
#include <pthread.h>

#include "scenarios.h"

static void* pass_messages(void* count) {
  int word = 0;
  for (long i = 0; i < *(long*)count; i++) {
    if (me == 0) MPI_Send(&word, 1, MPI_INT, 1, 0, WORLD);
    if (me == 1) MPI_Recv(&word, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
  }
  return NULL;
}

/* Four threads a rank share one envelope. */
static void one_envelope(void) {
  pthread_t threads[4];
  long count = number(2);
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, pass_messages, &count);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

static void thread_a_message(void) {
  long count = 1;
  for (long i = 0; i < number(2); i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, pass_messages, &count);
    pthread_join(thread, NULL);
  }
}

#ifdef MPI_SESSION_NULL /* Open MPI 5 has these calls of MPI 4, but says that it is MPI 3.1. */
/* Persistent barriers on two communicators, of which one is active while the other restarts. */
static void restarted_barriers(void) {
  MPI_Comm comms[2];
  MPI_Request requests[2];
  for (int i = 0; i < 2; i++) MPI_Comm_dup(MPI_COMM_SELF, &comms[i]);
  for (int i = 0; i < 2; i++) MPI_Barrier_init(comms[i], MPI_INFO_NULL, &requests[i]);
  MPI_Start(&requests[0]);
  for (int i = 0; i < 2048; i++) {
    MPI_Start(&requests[1]);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
  }
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  for (int i = 0; i < 2; i++) MPI_Request_free(&requests[i]);
}
#endif

int main(int argc, char** argv) {
  static const struct scenario all[] = {SCENARIO(one_envelope),
                                        SCENARIO(thread_a_message),
#ifdef MPI_SESSION_NULL
                                        SCENARIO(restarted_barriers),
#endif
                                        {0}};
  return run_scenario(all, argc, argv);
}
