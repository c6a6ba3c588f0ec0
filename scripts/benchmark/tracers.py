"""The tracers that are installed, and how each is put in front of a program."""
import functools
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from commands import Command

FOLDER = Path("traced")  # All of them write here.


@dataclass
class Tracer:
    name: str
    prefix: Command
    records_each_call: bool = True

    def clear(self) -> None:
        shutil.rmtree(FOLDER, ignore_errors=True)
        FOLDER.mkdir()

    def bytes_stored(self) -> int:
        """Without weft's copies of binaries, which do not grow with the run."""
        files = [file for file in FOLDER.rglob("*") if file.parent.name != "binaries"]
        return sum(file.stat().st_size for file in files if file.is_file())


@functools.cache
def home_of(variable: str, program: str = "") -> Optional[Path]:
    """The prefix that the variable names, or that the program on the PATH is in."""
    if variable in os.environ:
        return Path(os.environ[variable])
    if found := program and shutil.which(program):
        return Path(found).parents[1]
    print(f"\nSkipped, since {variable} is not set: the comparisons with that peer")
    return None


def weft(build: Path, *settings: str) -> Tracer:
    preload = f"LD_PRELOAD={build}/lib/libtrace.so"
    return Tracer("weft", ["env", preload, f"WEFT_DIR={FOLDER}", *settings])


def extrae() -> Optional[Tracer]:
    home = home_of("EXTRAE_HOME", "mpi2prv")
    settings = [
        f"LD_PRELOAD={home}/lib/libmpitrace.so",
        "EXTRAE_ON=1",
        "EXTRAE_SKIP_AUTO_LIBRARY_INITIALIZE=1",
        f"EXTRAE_DIR={FOLDER.resolve()}",
        f"EXTRAE_FINAL_DIR={FOLDER.resolve()}",
    ]
    return Tracer("Extrae", ["env", *settings]) if home else None


def peers() -> list[Tracer]:
    """They must have been built for the MPI of `mpicc`."""
    found = []
    if sonar := home_of("SONAR_HOME"):
        settings = [f"LD_PRELOAD={sonar}/lib/libsonar-mpi.so", "SONAR_MPI_INSTRUMENT=ovni"]
        found.append(Tracer("Sonar", ["env", *settings, f"OVNI_TRACEDIR={FOLDER}"]))
    if mpip := home_of("MPIP_HOME"):
        settings = [f"LD_PRELOAD={mpip}/lib/libmpiP.so", f"MPIP=-f {FOLDER}"]
        found.append(Tracer("mpiP", ["env", *settings], records_each_call=False))
    if eztrace := home_of("EZTRACE_HOME", "eztrace"):
        found.append(Tracer("EZTrace", [eztrace / "bin/eztrace", "-t", "openmpi", "-o", FOLDER]))
    return found + [tracer for tracer in [extrae()] if tracer]
