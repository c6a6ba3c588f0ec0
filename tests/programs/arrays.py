"""Writes and reads an HDF5 file, and prints the bytes that the kernel has counted for that."""
import os

import h5py
import numpy
from mpi4py import MPI


def use(name):
    with h5py.File(name, "w") as file:
        file["field"] = numpy.ones((300, 300))
        file.create_dataset("chunked", data=numpy.arange(50000), chunks=(1000,))
    with h5py.File(name) as file:
        assert file["field"][:].sum() + file["chunked"][7] == 90007


MPI.COMM_WORLD.Barrier()
use("first.h5")  # It imports and loads what is still missing.
counts = os.open("/proc/thread-self/io", os.O_RDONLY)
before = os.pread(counts, 400, 0)
use("arrays.h5")
after = os.pread(counts, 400, 0)
read, written = (int(after.split()[i]) - int(before.split()[i]) for i in (1, 3))
print(read - len(before), written)
