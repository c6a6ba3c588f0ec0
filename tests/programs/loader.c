/* Not linked with MPI. Opens each argument, and calls its `run` unless a "-" comes before the name.
 * A
 * "+" asks for RTLD_DEEPBIND. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  for (int i = 1; i < argc; i++) {
    const char mark = argv[i][0];
    void* library = dlopen(argv[i] + (mark == '-' || mark == '+'),
                           RTLD_LAZY | RTLD_LOCAL | (mark == '+' ? RTLD_DEEPBIND : 0));
    if (library == NULL) return puts(dlerror()), 1;
    if (mark != '-' && ((int (*)(void))dlsym(library, "run"))() != 0) return 1;
  }
  return 0;
}
