// Two ranks of two threads that use all that both tracers record. It mostly sleeps, so that its
// times repeat on a busy machine.
#include <mpi.h>
#include <omp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#include <weft.h>

extern unsigned long long Extrae_user_function(unsigned enters) __attribute__((weak));
#define BEGIN() (weft_region_begin(__func__), Extrae_user_function ? Extrae_user_function(1) : 0)
#define END() (weft_region_end(), Extrae_user_function ? Extrae_user_function(0) : 0)

static int rank;
static omp_lock_t lock;

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// Each millisecond has 20 page faults, and a fifth of it is on the CPU.
static void work(int ms) {
  const double end = MPI_Wtime() + 1e-3 * ms, cpu_end = cpu_seconds() + 2e-4 * ms;
  const size_t page = getpagesize(), size = page * 20 * ms;
  char* fresh = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(fresh, size, MADV_NOHUGEPAGE);
  for (size_t i = 0; i < size; i += page) fresh[i] = 1;
  munmap(fresh, size);
  while (cpu_seconds() < cpu_end) continue;
  const double left = end - MPI_Wtime();
  if (left > 0) usleep((useconds_t)(1e6 * left));
}

__attribute__((noinline)) static void loops(void) {
  BEGIN();
#pragma omp parallel num_threads(2)
  {
    work(20 + 20 * omp_get_thread_num());
#pragma omp barrier
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 2; ++i) work(20);
    if (omp_get_thread_num() == 1) work(10);
#pragma omp critical
    work(30);
#pragma omp barrier
    if (omp_get_thread_num() == 1) work(10);
    omp_set_lock(&lock);
    work(30);
    omp_unset_lock(&lock);
  }
  END();
}

__attribute__((noinline)) static void tasks(void) {
  BEGIN();
#pragma omp parallel num_threads(2)
  {
#pragma omp master
#pragma omp taskgroup
    for (int i = 0; i < 4; ++i) {
#pragma omp task
      work(20);
    }
#pragma omp barrier
  }
  END();
}

__attribute__((noinline)) static void exchange(void) {
  static char out[4000], in[4000];
  MPI_Request requests[2];
  BEGIN();
  work(20 + 30 * rank);
  if (rank == 1) MPI_Send(out, 1000, MPI_CHAR, 0, 1, MPI_COMM_WORLD);
  if (rank == 0) MPI_Recv(in, 1000, MPI_CHAR, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Irecv(in, 200, MPI_CHAR, 1 - rank, 2, MPI_COMM_WORLD, &requests[0]);
  work(50 - 30 * rank);
  MPI_Isend(out, 200, MPI_CHAR, 1 - rank, 2, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  work(20 + 30 * rank);
  MPI_Alltoall(out, 100, MPI_CHAR, in, 100, MPI_CHAR, MPI_COMM_WORLD);
  work(50 - 30 * rank);
  MPI_Allreduce(out, in, 10, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  END();
}

// Each with sizes of its own, for the comparison of their bytes.
static void collectives(void) {
  static int out[1000], in[1000];
  const int counts[] = {7, 11}, places[] = {0, 100}, own[] = {counts[rank], counts[rank]};
  const MPI_Datatype types[] = {MPI_INT, MPI_INT};
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Request request;
  MPI_Bcast(out, 3, MPI_INT, 1, world);
  MPI_Reduce(out, in, 4, MPI_INT, MPI_SUM, 1, world);
  MPI_Gather(out, 5, MPI_INT, in, 5, MPI_INT, 0, world);
  MPI_Gatherv(out, counts[rank], MPI_INT, in, counts, places, MPI_INT, 0, world);
  MPI_Scatter(out, 6, MPI_INT, in, 6, MPI_INT, 1, world);
  MPI_Scatterv(out, counts, places, MPI_INT, in, counts[rank], MPI_INT, 1, world);
  MPI_Allgather(out, 8, MPI_INT, in, 8, MPI_INT, world);
  MPI_Allgatherv(out, counts[rank], MPI_INT, in, counts, places, MPI_INT, world);
  MPI_Alltoallv(out, counts, places, MPI_INT, in, own, places, MPI_INT, world);
  MPI_Alltoallw(out, counts, places, types, in, own, places, types, world);
  MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, world);
  MPI_Reduce_scatter_block(out, in, 9, MPI_INT, MPI_SUM, world);
  MPI_Scan(out, in, 12, MPI_INT, MPI_SUM, world);
  MPI_Exscan(out, in, 13, MPI_INT, MPI_SUM, world);
  MPI_Ialltoall(out, 14, MPI_INT, in, 14, MPI_INT, world, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  omp_init_lock(&lock);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int step = 0; step < 5; ++step) {
    loops();
    tasks();
    exchange();
  }
  collectives();
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
