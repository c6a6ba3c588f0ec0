/* A library that says when its constructor runs. */
#include <stdio.h>

__attribute__((constructor)) static void greet(void) { puts("constructed"); }

#ifdef ENDS_MPI
int MPI_Finalize(void);
__attribute__((destructor)) static void leave(void) { MPI_Finalize(); }
#endif
