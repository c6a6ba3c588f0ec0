/* An MPI of an unknown ABI, as serial builds of solvers bring, and with -DUSER a program on it. */
int MPI_Init(int* argc, char*** argv);
int MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h);

#ifdef USER
int main(void) { return MPI_Init(0, 0) + MPI_Sendrecv(1, 2, 3, 4, 5, 6, 7, 8); }
#else
int MPI_Init(int* argc, char*** argv) { return 1; }
int MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h) {
  return (int)(a + b + c + d + e + f + g + h);
}
#endif
