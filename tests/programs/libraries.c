/* A program, or with -shared a plug-in, that deals with other libraries. -D picks what it does. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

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

#elif defined(CHOOSES)
/* As mpi4py does with what is newer than MPI 3.1. Their C names are new, as mpi.h may declare some.
 */
int ze_support(void) __asm__("MPIX_Query_ze_support") __attribute__((weak));
int set_info(void) __asm__("MPI_Session_set_info") __attribute__((weak));
int iagree(void) __asm__("MPIX_Comm_iagree") __attribute__((weak));
#pragma weak MPI_Barrier

int run(void) {
  int started;
  MPI_Initialized(&started);
  printf("%d %d %d %d\n", !!ze_support, !!set_info, !!iagree, !!MPI_Barrier);
  MPI_Init(NULL, NULL);
  return MPI_Finalize();
}
int main(void) { return run(); }
#endif
