/* OpenMP's rarer tasks, without MPI. A comment at the end of a line names it for the tests. */
#include <omp.h>
#include <string.h>
#include <unistd.h>

/* More cores cannot make it faster. */
static void detached(void) {
  int x = 0;
  omp_event_handle_t event;
#pragma omp task detach(event) depend(out : x) shared(x)
  x = 1;
#pragma omp task depend(in : x)
  usleep(100000);
  usleep(100000);
  omp_fulfill_event(event);
#pragma omp taskwait
}

/* NOLINTNEXTLINE(misc-no-recursion): it nests the tasks. */
static void nest(int depth) {
  if (depth > 0) {
#pragma omp task /* nested */
    nest(depth - 1);
  } else {
#pragma omp task /* leaf */
    usleep(100000);
  }
#pragma omp taskwait
}

static void loop(void) {
#pragma omp taskloop num_tasks(4) /* taskloop */
  for (int i = 0; i < 4; i++) usleep(25000);
}

static void target(void) {
#pragma omp target nowait /* target */
  usleep(100000);
#pragma omp taskwait
}

int main(int argc, char** argv) {
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    if (strcmp(argv[argc - 1], "detached") == 0) detached();
    if (strcmp(argv[argc - 1], "nested") == 0) nest(400);
    if (strcmp(argv[argc - 1], "loop") == 0) loop();
    if (strcmp(argv[argc - 1], "target") == 0) target();
  }
}
