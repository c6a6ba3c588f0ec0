/* Not linked with MPI. Opens each argument and calls its `run`. Marks before a name change that:
 *   -  no call        +  RTLD_DEEPBIND    !  RTLD_NOW    *  RTLD_GLOBAL
 *   ~  close it then  ^  close the one before first
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char** argv) {
  void* previous = NULL;
  for (int i = 1; i < argc; i++) {
    const size_t marks = strspn(argv[i], "-+!*~^");
#define HAS(mark) (memchr(argv[i], mark, marks) != NULL)
    void* library = dlopen(argv[i] + marks, (HAS('!') ? RTLD_NOW : RTLD_LAZY) |
                                                (HAS('*') ? RTLD_GLOBAL : RTLD_LOCAL) |
                                                (HAS('+') ? RTLD_DEEPBIND : 0));
    if (library == NULL) return puts(dlerror()), 1;
    if (HAS('^')) dlclose(previous);
    if (!HAS('-') && ((int (*)(void))dlsym(library, "run"))() != 0) return 1;
    if (HAS('~')) dlclose(library);
    previous = library;
  }
  return 0;
}
