"""Runs one libtrace.so on many MPIs and launchers, and prints a table of what works."""
import argparse
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cases import CASES, Setup
from commands import Command, Failed, Skipped
from slurm import one_node_slurm
from stacks import Mpi, from_conda, from_debian, intel, persistent_dvm, with_standard_abi

Launcher = Callable[[Mpi, Path], AbstractContextManager[Command]]


def mpiexec(*options: str) -> Launcher:
    return lambda mpi, _: nullcontext([mpi.mpiexec, *options])


def srun(pmi: str) -> Launcher:
    @contextmanager
    def start(mpi: Mpi, folder: Path) -> Iterator[Command]:
        with one_node_slurm(folder) as slurm:
            mpi.variables = {**mpi.variables, **slurm.variables}
            yield [slurm.tools / "srun", "--quiet", "--kill-on-bad-exit", f"--mpi={pmi}"]

    return start


@dataclass
class Row:
    stack: str
    mpi_title: str
    launcher_title: str
    mpi: Callable[[], Mpi]
    launcher: Launcher = mpiexec()


openmpi4, mpich4 = partial(from_debian, "openmpi"), partial(from_debian, "mpich")
openmpi5, mpich5 = partial(from_conda, "openmpi5"), partial(from_conda, "mpich5")

ROWS = [
    Row("openmpi4", "Debian's Open MPI", "mpirun", openmpi4),
    Row("mpich4", "Debian's MPICH", "mpiexec", mpich4),
    Row("openmpi5", "Open MPI 5", "mpirun", openmpi5),
    Row("openmpi5", "Open MPI 5", "prun", openmpi5, persistent_dvm),
    Row("mpich3", "MPICH 3.4", "mpiexec", lambda: from_conda("mpich3")),
    Row("mpich5", "MPICH 5", "mpiexec", mpich5),
    Row("mpich5", "MPICH 5", "mpiexec -pmi-port", mpich5, mpiexec("-pmi-port")),
    Row("mpich5", "MPICH 5, standard ABI", "mpiexec", lambda: with_standard_abi("mpich5")),
    Row("mvapich", "MVAPICH 4.1", "mpiexec", lambda: from_conda("mvapich")),
    Row("intel", "Intel MPI", "mpiexec", intel),
    Row("slurm", "Debian's Open MPI", "srun --mpi=pmix", openmpi4, srun("pmix")),
    Row("slurm", "Debian's MPICH", "srun --mpi=pmi2", mpich4, srun("pmi2")),
]

Outcome = Skipped | Failed | None


def outcome_of(case: Callable[[Setup], None], setup: Setup) -> Outcome:
    try:
        case(setup)
    except (Skipped, Failed) as trouble:
        return trouble
    return None


def check_row(row: Row) -> list[Outcome]:
    print(f"{row.mpi_title} under {row.launcher_title}", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="weft-compat-") as scratch:
        try:
            mpi = row.mpi()
            with row.launcher(mpi, Path(scratch)) as launcher:
                setup = Setup(mpi, launcher, Path(scratch))
                return [outcome_of(case, setup) for case in CASES.values()]
        except (Skipped, Failed) as trouble:
            return [trouble] * len(CASES)


def print_table(results: list[tuple[Row, list[Outcome]]]) -> None:
    """As Markdown, with a numbered note for each reason."""
    notes: dict[str, int] = {}

    def cell(outcome: Outcome) -> str:
        if outcome is None:
            return "ok"
        number = notes.setdefault(" ".join(str(outcome).split()), len(notes) + 1)
        return f"{'skipped' if isinstance(outcome, Skipped) else 'FAILED'} ({number})"

    lines = [["MPI", "Launcher", *CASES]]
    lines += [[row.mpi_title, row.launcher_title, *map(cell, cells)] for row, cells in results]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |")
    print()
    for note, number in notes.items():
        print(f"{number}. {note}")


def main() -> int:
    stacks = list(dict.fromkeys(row.stack for row in ROWS))
    parser = argparse.ArgumentParser(prog="scripts/compat", description=__doc__)
    parser.add_argument("stacks", nargs="*", help=f"of {', '.join(stacks)}; by default all")
    chosen = parser.parse_args().stacks or stacks
    if unknown := set(chosen) - set(stacks):
        parser.error(f"there is no stack {unknown.pop()}")
    # The daemons are stopped on the way out.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    results = [(row, check_row(row)) for row in ROWS if row.stack in chosen]
    print_table(results)
    return int(any(isinstance(cell, Failed) for _, cells in results for cell in cells))


if __name__ == "__main__":
    sys.exit(main())
