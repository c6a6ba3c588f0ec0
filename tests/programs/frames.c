/* A call three frames deep, then the same through each plug-in that is named. */
#include <dlfcn.h>
#include <mpi.h>

#ifndef INNER
#define INNER inner
#endif

__attribute__((noinline)) void INNER(void) {
  MPI_Barrier(MPI_COMM_WORLD); /* first */
  __asm__ volatile("");
}

__attribute__((noinline)) void outer(void) {
  INNER(); /* second */
  __asm__ volatile("");
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  outer(); /* third */
  for (int i = 1; i < argc; i++) {
    void* plugin = dlopen(argv[i], RTLD_NOW);
    ((void (*)(void))dlsym(plugin, "outer"))();
    dlclose(plugin);
  }
  return MPI_Finalize();
}
