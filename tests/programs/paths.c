/* Reaches one MPI call by random ways, and prints each way as the C library's backtrace() has it.
 * usage: paths SEED CALLS PLUGIN PLUGIN. With -DPLUGIN=name it is such a plug-in. */
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define FRAME __attribute__((noinline, noclone, no_icf))
#define STAY __asm__ volatile("" ::: "memory")

#ifdef PLUGIN
FRAME void PLUGIN(void (*go_on)(int), int depth) {
  go_on(depth);
  STAY;
}
void (*const entry)(void (*)(int), int) = PLUGIN;
#else
static char** plugins;
static int handler_depth, plugins_open;
void way_on(int depth);

FRAME void way_end(void) {
  void* frames[128];
  for (int i = 0, count = backtrace(frames, 128); i < count; i++) {
    Dl_info found;
    if (dladdr((char*)frames[i] - 1, &found) && found.dli_sname) printf("%s ", found.dli_sname);
  }
  puts("");
  MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  STAY;
}

/* These two leave the stack pointer alike. */
FRAME void way_left(int depth) {
  way_on(depth);
  STAY;
}
FRAME void way_right(int depth) {
  way_on(depth);
  STAY;
}

/* It leaves as much as other ways take, with their old return addresses still in it. */
FRAME void way_alloca(int depth) {
  void* gap = alloca(16 * (1 + rand() % 8));
  way_on(depth);
  __asm__ volatile("" ::"r"(gap) : "memory");
}

FRAME void way_aligned(int depth) {
  _Alignas(64) char aligned[64];
  void* gap = alloca(16 * (1 + rand() % 2));
  way_on(depth);
  __asm__ volatile("" ::"r"(gap), "r"(aligned) : "memory");
}

FRAME void way_handler(int signal) {
  way_on(handler_depth + 0 * signal);
  STAY;
}

/* Each plug-in comes to lie where the other was. */
FRAME void way_plugin(int depth) {
  void* plugin = dlopen(plugins[rand() % 2], RTLD_NOW);
  ++plugins_open;
  (*(void (**)(void (*)(int), int))dlsym(plugin, "entry"))(way_on, depth);
  --plugins_open;
  dlclose(plugin);
}

FRAME void way_on(int depth) {
  const int choice = rand() % 600;
  if (depth == 0 || choice % 6 == 0) {
    way_end();
  } else if (choice < 4 && plugins_open == 0) {
    way_plugin(depth - 1);
  } else if (choice % 6 == 1) {
    handler_depth = depth - 1;
    raise(SIGUSR1);
  } else {
    void (*const ways[])(int) = {way_left, way_right, way_alloca, way_aligned};
    ways[choice % 6 % 4](depth - 1);
  }
  STAY;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const struct sigaction action = {.sa_handler = way_handler, .sa_flags = SA_NODEFER};
  sigaction(SIGUSR1, &action, NULL);
  plugins = argv + 3;
  srand(atoi(argv[1]));
  for (int calls = atoi(argv[2]); calls > 0; calls--) way_on(4);
  return MPI_Finalize();
}
#endif
