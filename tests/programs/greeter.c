/* A library that says when its constructor runs. */
#include <stdio.h>

__attribute__((constructor)) static void greet(void) { puts("constructed"); }
