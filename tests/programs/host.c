/* Not linked with MPI. usage: host plugin|direct LIBRARY, or host weak */
#include <dlfcn.h>
#include <string.h>

int MPI_Initialized(int* flag) __attribute__((weak));

int main(int argc, char** argv) {
  int flag = 0;
  if (!strcmp(argv[1], "weak")) return MPI_Initialized ? MPI_Initialized(&flag) + flag : 0;
  void* library = dlopen(argv[2], RTLD_NOW | RTLD_LOCAL);
  if (!strcmp(argv[1], "plugin")) return ((int (*)(void))dlsym(library, "run"))();
  ((int (*)(void*, void*))dlsym(library, "MPI_Init"))(0, 0);
  return ((int (*)(void))dlsym(library, "MPI_Finalize"))();
}
