// Calls no MPI itself.
#include <shmem.h>

int main(void) {
  shmem_init();
  shmem_barrier_all();
  shmem_finalize();
}
