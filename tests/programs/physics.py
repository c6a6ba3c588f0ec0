"""As physics.c, in Python. With mpi4py, or else with the library that the argument names."""
import ctypes
import sys
import time

import weft

if len(sys.argv) > 1:
    library = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
    rank, barrier = library.start(), library.barrier
else:
    from mpi4py import MPI

    rank, barrier = MPI.COMM_WORLD.rank, MPI.COMM_WORLD.Barrier


def synchronise():
    barrier()  # /* sum */


def dynamics():
    end = time.thread_time() + 0.0163
    while time.thread_time() < end:
        sum(range(10000))


class Strahlung:
    def wärme(self, seconds):
        end = time.thread_time() + seconds
        while time.thread_time() < end:
            sum(range(10000))  # /* radiation */


@weft.region
def step():
    dynamics()
    Strahlung().wärme(0.0014 + rank * 0.0112)
    synchronise()  # /* step's sum */


for _ in range(30):
    step()
with weft.region("the end"):
    weft.value("steps", 30)
    synchronise()
if len(sys.argv) > 1:
    library.end()
