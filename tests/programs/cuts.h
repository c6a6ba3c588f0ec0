/* Makes ranks under WEFT_KEEP=1MB drop all that they have recorded. CUTS has a number for each
 * rank: that of the call of count_call() at which it does so, or 0 for never. With -N it is at
 * every N-th call, which without WEFT_KEEP gives a checkpoint or two each time. */
#pragma once
#include <mpi.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "tracer/hooks/include/weft.h"

static void count_call(void) {
  static atomic_long calls;
  const char* rank = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("OMPI_COMM_WORLD_RANK");
  char* cuts = getenv("CUTS");
  long cut = 0;
  for (int i = 0; i <= atoi(rank); i++) cut = strtol(cuts, &cuts, 10);
  const long call = ++calls;
  if (cut < 0 ? call % -cut != 0 : call != cut) return;
  for (uint64_t i = 0, noise = 1; i < 130000; i++)
    weft_value("filling", (int64_t)(noise = noise * 6364136223846793005u + 1));
}
