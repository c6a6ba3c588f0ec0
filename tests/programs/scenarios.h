/* Picks one of a program's scenarios by the first argument. */
#pragma once
#define _GNU_SOURCE
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define SCENARIO(function) \
  { #function, function }
#define CHECK(condition) \
  if (!(condition)) fprintf(stderr, "line %d: not %s\n", __LINE__, #condition), exit(9)

struct scenario {
  const char* name;
  void (*run)(void);
};

static int me, ranks;
static char** arguments; /* The program, the scenario, and what follows. */

static long number(int position) { return strtol(arguments[position], NULL, 10); }

/* The list ends with an empty entry. */
static int run_scenario(const struct scenario* scenario, int argc, char** argv) {
  int provided;
  arguments = argv;
  while (scenario->name && strcmp(scenario->name, argv[1]) != 0) scenario++;
  CHECK(scenario->name);
  /* With threads, Open MPI 4 hangs in an MPI_Waitall on a request that has failed already, and a
   * jump out of a call leaves MPICH's lock held. */
  const int is_single = !strcmp(argv[1], "errors") || getenv("SINGLE_THREAD");
  MPI_Init_thread(&argc, &argv, is_single ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &provided);
  PMPI_Comm_rank(WORLD, &me);
  PMPI_Comm_size(WORLD, &ranks);
  scenario->run();
  MPI_Finalize();
  if (me == 0) puts("done");
  return 0;
}
