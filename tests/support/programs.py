"""Compiles the tests' programs, and keeps them in the build folder for other tests and runs."""
import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support.build import BUILD, MPIS, ROOT

KEPT = BUILD / "tests/programs"
# A program that is made from a test's own files is of no use afterwards.
SCRATCH_PREFIX = "weft-test-"
NOT_KEPT = tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX)

WRAPPED_COMPILERS = {"CC": "gcc", "CXX": "g++", "FC": "gfortran"}


def digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def stamp(path):
    status = os.stat(path)
    return str(path), status.st_size, status.st_mtime_ns


@functools.cache
def current_folder():
    """A change to any source, header or MPI starts a new folder, and removes the old one."""
    sources = [*(ROOT / "tests/programs").rglob("*"), *(ROOT / "tracer/hooks/include").iterdir()]
    libraries = [mpi["library"] for mpi in MPIS.values()]
    folder = KEPT / digest(*map(stamp, sorted(sources) + libraries))
    folder.mkdir(parents=True, exist_ok=True)
    for old in set(KEPT.iterdir()) - {folder}:
        shutil.rmtree(old, ignore_errors=True)
    return folder


def replace_missing_compilers():
    """The wrappers of a packaged MPI, such as conda-forge's, name the compilers of its packager."""
    for abi, mpi in MPIS.items():
        compiler = subprocess.check_output([mpi["mpicc"], "-show"], text=True).split()[0]
        if not shutil.which(compiler):
            prefix = "OMPI" if abi == "openmpi" else "MPICH"
            for language, replacement in WRAPPED_COMPILERS.items():
                os.environ.setdefault(f"{prefix}_{language}", replacement)


def run_compiler(command, folder):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if "created by a different version of GNU Fortran" in result.stderr:
        raise unittest.SkipTest("needs MPICH_FC or OMPI_FC to name the gfortran that built the MPI")
    assert result.returncode == 0, f"{' '.join(command)}\n{result.stderr}"


def compiled(compiler, source, *flags):
    source = ROOT / "tests/programs" / source
    command = [str(word) for word in (compiler, "-g", "-w", "-O1", source, "-pthread", *flags)]
    inputs = [stamp(word) for word in command if os.path.isfile(word)]
    wrapped = [
        os.environ.get(f"{prefix}_{language}")
        for prefix in ("OMPI", "MPICH")
        for language in WRAPPED_COMPILERS
    ]
    is_kept = not any(SCRATCH_PREFIX in word for word in command)
    parent = current_folder() if is_kept else Path(NOT_KEPT.name)
    folder = parent / digest(command, stamp(shutil.which(compiler)), inputs, wrapped)
    folder.mkdir(exist_ok=True)
    program = folder / source.stem
    with open(folder / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            run_compiler([*command, "-o", ".draft"], folder)
            (folder / ".draft").rename(program)
    return program
