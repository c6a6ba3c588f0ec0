/* An ABI shim in the manner of MPItrampoline and Mukautuva, with handles of its own.
 *
 * -DAPP is a program on it. -DBACK is the half that is built against the real MPI, which the other
 * opens by the name in SHIM_BACK; with -DDIRECT it has both halves in it. -DPROFILING adds PMPI_
 * names.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#if defined(APP)
int MPI_Init(int*, char***), MPI_Comm_rank(long, int*), MPI_Finalize(void);
int MPI_Allreduce(void*, void*, int, long, long, long);

int main(void) {
  int me, one = 1, sum;
  MPI_Init(0, 0);
  MPI_Comm_rank(257, &me);
  MPI_Allreduce(&one, &sum, 1, 521, 33, 257);
  printf("sum %d\n", sum);
  return MPI_Finalize();
}

#elif defined(BACK)
#include <mpi.h>
#ifdef DIRECT
#define REAL(name) PMPI_##name
#else
#define REAL(name) MPI_##name
#endif
int back_init(void) { return REAL(Init)(0, 0); }
int back_rank(int* rank) { return REAL(Comm_rank)(MPI_COMM_WORLD, rank); }
int back_sum(int* a, int* b) { return REAL(Allreduce)(a, b, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); }
int back_finalize(void) { return REAL(Finalize)(); }

#else
static void* back = RTLD_DEFAULT;
#ifndef DIRECT
__attribute__((constructor)) static void load(void) {
  back = dlopen(getenv("SHIM_BACK"), RTLD_NOW | RTLD_DEEPBIND | SCOPE);
}
#endif
#define CALL(function, ...) ((int (*)())dlsym(back, function))(__VA_ARGS__)
#ifdef PROFILING
#define DEFINE(name, parameters, body)       \
  int MPI_##name parameters { return body; } \
  int PMPI_##name parameters { return body; }
#else
#define DEFINE(name, parameters, body) \
  int MPI_##name parameters { return body; }
#endif
DEFINE(Init, (int* count, char*** words), CALL("back_init"))
DEFINE(Comm_rank, (long comm, int* rank), CALL("back_rank", rank))
DEFINE(Allreduce, (void* a, void* b, int count, long type, long op, long comm),
       CALL("back_sum", a, b))
DEFINE(Finalize, (void), CALL("back_finalize"))
#endif
