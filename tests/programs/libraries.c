/* A program, or with -shared a plug-in, that deals with other libraries. -D picks what it does. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#if defined(EXCHANGES)
int run(void) {
  int me, x = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  for (int i = 0; i < 5; i++)
    MPI_Sendrecv_replace(&x, 1, MPI_INT, !me, 0, !me, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return 0;
}

#elif defined(OPENS)
/* usage: PROGRAM LIBRARY [run]. It opens the library before MPI starts. */
int main(int argc, char** argv) {
  void* library = dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL | (argc > 2 ? RTLD_DEEPBIND : 0));
  if (library == NULL) return puts(dlerror()), 1;
  MPI_Init(NULL, NULL);
  if (argc > 2) ((int (*)(void))dlsym(library, "run"))();
  MPI_Barrier(MPI_COMM_WORLD);
  dlclose(library);
  return MPI_Finalize();
}

#elif defined(OWN_WRAPPERS)
int MPI_Barrier(MPI_Comm comm) { return puts("wrapped"), PMPI_Barrier(comm); }
int MPI_Finalize(void) { return PMPI_Finalize(); }
int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}

#elif defined(ENDS_UNSEEN)
int main(void) {
  MPI_Init(NULL, NULL);
  return PMPI_Finalize();
}

#elif defined(FORTRAN_LIBRARY)
/* As Intel's, which C programs get too: it comes first, and has a few C functions. */
void pmpi_init_(int* error) { *error = PMPI_Init(NULL, NULL); }
int MPI_Query_thread(int* level) { return PMPI_Query_thread(level); }

#elif defined(ASKS_LEVEL)
int main(void) {
  int level;
  MPI_Init(NULL, NULL);
  MPI_Query_thread(&level);
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}

#elif defined(STUB)
int MPI_Init(int* count, char*** words) { return 0; }
int MPI_Finalize(void) { return 0; }

#elif defined(STARTS)
int run(void) { return MPI_Init(NULL, NULL); }

#elif defined(ENDS)
int run(void) { return MPI_Barrier(MPI_COMM_WORLD) + MPI_Finalize(); }

#elif defined(RUNS)
/* usage: PROGRAM PLUGIN. The plug-in starts MPI. */
int main(int argc, char** argv) {
  return ((int (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "run"))();
}

#elif defined(OPENS_LATE)
int main(int argc, char** argv) {
  int level;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
  alarm(20);
  if (dlopen(argv[1], RTLD_NOW) == NULL) return 1;
  return MPI_Finalize();
}

#elif defined(JOINS)
static void* wait_for_all(void* unused) { return MPI_Barrier(MPI_COMM_WORLD), unused; }
__attribute__((constructor)) static void join(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, wait_for_all, NULL);
  pthread_join(thread, NULL);
}

#elif defined(KEEPS_ERROR)
int main(void) {
  int value;
  MPI_Init(NULL, NULL);
  dlopen("libabsent.so", RTLD_NOW);
  MPI_Comm_rank(MPI_COMM_WORLD, &value);
  const char* error = dlerror();
  MPI_Comm_size(MPI_COMM_WORLD, &value);
  printf("%.12s\n", error);
  return MPI_Finalize();
}

#elif defined(LOOKS_UP)
int run(void) {
  MPI_Count size;
  MPI_Init(NULL, NULL);
  ((int (*)(MPI_Datatype, MPI_Count*))dlsym(RTLD_DEFAULT, "MPI_Type_size_c"))(MPI_INT, &size);
  return MPI_Finalize();
}
int main(void) { return run(); }

#elif defined(KEEPS_ASKING)
static void* ask(void* unused) {
  for (int started;; usleep(1000)) MPI_Initialized(&started);
}
int run(void) {
  pthread_t thread;
  int level;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
  setenv("SLOW_DLOPEN", "", 1);
  return pthread_create(&thread, NULL, ask, NULL);
}

#elif defined(SLOW_DLOPEN)
void* dlopen(const char* name, int flags) {
  if (getenv("SLOW_DLOPEN") != NULL) usleep(100000);
  return ((void* (*)(const char*, int))dlsym(RTLD_NEXT, "dlopen"))(name, flags);
}

#elif defined(ASKS_ONCE)
int run(void) {
  int started;
  MPI_Initialized(&started);
  return printf("started %d\n", started) < 0;
}

#elif defined(CHOOSES)
/* As mpi4py does with what is newer than MPI 3.1. Their C names are new, as mpi.h may declare some.
 */
int ze_support(void) __asm__("MPIX_Query_ze_support") __attribute__((weak));
int set_info(void) __asm__("MPI_Session_set_info") __attribute__((weak));
int iagree(void) __asm__("MPIX_Comm_iagree") __attribute__((weak));
#pragma weak MPI_Barrier

int run(void) {
  int started;
#ifndef AT_ONCE
  MPI_Initialized(&started);
#endif
  printf("%d %d %d %d\n", !!ze_support, !!set_info, !!iagree, !!MPI_Barrier);
  MPI_Init(NULL, NULL);
  return MPI_Finalize();
}
int main(void) { return run(); }
#endif
