// Marks regions, a value and an instant, and touches 500 new pages between two MPI calls.
// usage: regions [THREADS]
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weft.h>

static void* helper(void* unused) { return unused; }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  weft_region_begin("solve");
  weft_region_begin("step");
  weft_value("residual", 42);
  weft_instant("checkpoint");
  weft_region_end();
  weft_region_end();

  for (int i = 0; i < (argc > 1 ? atoi(argv[1]) : 1); ++i) {
    pthread_t thread;
    pthread_create(&thread, NULL, helper, NULL);
    pthread_join(thread, NULL);
  }

  MPI_Barrier(MPI_COMM_WORLD);
  const size_t page = getpagesize();
  char* fresh = mmap(NULL, 500 * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int i = 0; i < 500; ++i) fresh[i * page] = 1;
  for (int i = 0; i < 5; ++i) usleep(1000);
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
