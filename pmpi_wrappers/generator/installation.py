"""Finds out what an MPI installation is from its compiler wrapper.

Run with compiler wrappers as arguments, it prints the first usable one of each ABI as JSON.
"""
import json
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HEADER = Path(__file__).resolve().parent.parent / "roles" / "mpi_header.h"

# The macro by which each ABI's mpi.h is known.
ABI_MACROS = {"OPEN_MPI": "openmpi", "MPICH": "mpich"}


@dataclass
class Installation:
    abi: str
    includes: list[str]
    library: str


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def preprocess(compiler: str, includes: list[str], *flags: str) -> str:
    folders = [f"-I{folder}" for folder in includes]
    return output_of(compiler, "-E", "-P", "-x", "c", *folders, *flags, str(HEADER))


def find_library(compiler: str, words: list[str]) -> str:
    folders = [word[2:] for word in words if word.startswith("-L")]
    for name in (f"lib{word[2:]}.so" for word in words if word.startswith("-lmpi")):
        fallback = Path(output_of(compiler, f"-print-file-name={name}").strip())
        for path in [*(Path(folder, name) for folder in folders), fallback]:
            if path.exists():
                return str(path.resolve())
    raise LookupError("it links no shared MPI library")


def inspect(compiler: str, mpicc: str) -> Installation:
    words = shlex.split(output_of(mpicc, "-show"))
    includes = [word[2:] for word in words if word.startswith("-I")]
    macros = preprocess(compiler, includes, "-dM").split()
    for macro, abi in ABI_MACROS.items():
        if macro in macros:
            return Installation(abi, includes, find_library(compiler, words))
    if "MPI_ABI_VERSION" in macros:
        raise LookupError("it has the standard ABI, whose back end is built without it")
    raise LookupError("its ABI is neither Open MPI's nor MPICH's")


def main(compiler: str, *wrappers: str) -> None:
    found: dict[str, dict[str, str]] = {}
    for mpicc in wrappers:
        try:
            mpi = inspect(compiler, mpicc)
        except (OSError, LookupError, subprocess.CalledProcessError) as error:
            print(f"Skipping {mpicc}: {error}", file=sys.stderr)
            continue
        found.setdefault(
            mpi.abi, {"mpicc": mpicc, "includes": ";".join(mpi.includes), "library": mpi.library}
        )
    print(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
