// Each rank runs a loop, a critical section in each of 3 threads, and 20 tasks, 4 of them a chain.
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  int provided, sum = 0, chain = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
#pragma omp parallel num_threads(3)
  {
#pragma omp for schedule(dynamic) reduction(+ : sum)
    for (int i = 0; i < 10; ++i) sum += i;
#pragma omp critical
    ++sum;
#pragma omp barrier
#pragma omp single
    {
      for (int i = 0; i < 16; ++i) {
#pragma omp task shared(sum)
#pragma omp atomic
        ++sum;
      }
      for (int i = 0; i < 4; ++i) {
#pragma omp task depend(inout : chain) shared(chain)
        chain = 2 * chain + i;
      }
#pragma omp taskwait
    }
  }
  MPI_Barrier(MPI_COMM_WORLD);
  printf("%d %d\n", sum, chain);
  return MPI_Finalize();
}
