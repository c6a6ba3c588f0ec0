/* A blocked Cholesky factorisation. Built plainly it is serial, with its tasks marked for weft.
 * With -fopenmp they are real tasks. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <weft.h>

enum { TILES = 8, SIDE = 160 };
typedef double Tile[SIDE][SIDE];
static Tile matrix[TILES][TILES];

static double dot(const double* a, const double* b, int count) {
  double sum = 0;
  for (int k = 0; k < count; k++) sum += a[k] * b[k];
  return sum;
}

static void potrf(Tile a, Tile unused, Tile c) {
  for (int j = 0; j < SIDE; j++) {
    c[j][j] = sqrt(c[j][j] - dot(c[j], c[j], j));
    for (int i = j + 1; i < SIDE; i++) c[i][j] = (c[i][j] - dot(c[i], c[j], j)) / c[j][j];
  }
}

static void trsm(Tile a, Tile unused, Tile c) {
  for (int i = 0; i < SIDE; i++) {
    for (int j = 0; j < SIDE; j++) c[i][j] = (c[i][j] - dot(c[i], a[j], j)) / a[j][j];
  }
}

static void gemm(Tile a, Tile b, Tile c) {
  for (int i = 0; i < SIDE; i++) {
    for (int j = 0; j < (a == b ? i + 1 : SIDE); j++) c[i][j] -= dot(a[i], b[j], SIDE);
  }
}

/* Runs a kernel that reads a and b, and updates c. */
static void task(const char* label, void (*kernel)(Tile, Tile, Tile), Tile a, Tile b, Tile c) {
#ifdef _OPENMP
#pragma omp task depend(in : a[0][0], b[0][0]) depend(inout : c[0][0])
  kernel(a, b, c);
#else
  weft_task_begin(label);
  weft_task_in(a);
  weft_task_in(b);
  weft_task_inout(c);
  kernel(a, b, c);
  weft_task_end();
#endif
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(void) {
  for (int i = 0; i < TILES * SIDE; i++) {
    for (int j = 0; j <= i; j++)
      matrix[i / SIDE][j / SIDE][i % SIDE][j % SIDE] = i == j ? TILES * SIDE : 1.0 / (1 + i - j);
  }
  const double start = now();
#pragma omp parallel
#pragma omp single
  for (int k = 0; k < TILES; k++) {
    task("potrf", potrf, matrix[k][k], matrix[k][k], matrix[k][k]);
    for (int i = k + 1; i < TILES; i++)
      task("trsm", trsm, matrix[k][k], matrix[k][k], matrix[i][k]);
    for (int i = k + 1; i < TILES; i++) {
      for (int j = k + 1; j <= i; j++)
        task(i == j ? "syrk" : "gemm", gemm, matrix[i][k], matrix[j][k], matrix[i][j]);
    }
  }
  printf("%.6f s, last element %.9f\n", now() - start,
         matrix[TILES - 1][TILES - 1][SIDE - 1][SIDE - 1]);
  return 0;
}
