"""The programs that the tests take from Debian, which builds them for Open MPI."""
import subprocess
import unittest
from pathlib import Path

from support.build import MPIS

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
# As Extrae and Sonar count them.
MELT_CALLS = {
    "MPI_Send": 1017,
    "MPI_Irecv": 1017,
    "MPI_Wait": 1017,
    "MPI_Allreduce": 90,
    "MPI_Bcast": 64,
    "MPI_Sendrecv": 39,
}

PYTHON = "/usr/bin/python3"  # Debian's modules are installed for this one.
HAS_MPI4PY = (
    subprocess.run(["sh", "-c", f"{PYTHON} -c 'import mpi4py'"], capture_output=True).returncode
    == 0
)

needs_lammps = unittest.skipUnless(
    "openmpi" in MPIS and MELT.exists(), "needs Open MPI, lammps and lammps-examples"
)
needs_mpi4py = unittest.skipUnless(
    "openmpi" in MPIS and HAS_MPI4PY, "needs Open MPI and python3-mpi4py"
)
