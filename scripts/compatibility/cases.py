"""The columns of the table. Each runs a program on two ranks, untraced and traced."""
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from commands import BUILD, ROOT, Command, Failed, Result, Skipped, check, run
from stacks import Lack, Mpi

PROGRAMS = ROOT / "tests/programs"
Message = tuple[int, ...]  # From, to, tag and bytes.

PYTHON_PROGRAM = """
from mpi4py import MPI
world = MPI.COMM_WORLD
if world.rank == 0:
    world.Send(bytearray(33), dest=1, tag=6)
    print(world.sendrecv(None, dest=MPI.PROC_NULL, source=MPI.PROC_NULL), world.size)
    world.Recv(bytearray(99), source=MPI.ANY_SOURCE)
else:
    world.Recv(bytearray(99), source=0)
    world.Isend(bytearray(44), dest=0, tag=7).Wait()
"""


def expect(what: str, got: object, right: object) -> None:
    if got != right:
        raise Failed(f"{what} {got!r:.300}, and not {right!r:.300}")


@dataclass
class Setup:
    """An MPI under one launcher."""

    mpi: Mpi
    launcher: Command
    folder: Path

    def compile(self, compiler: Command, source: str, *flags: str) -> Path:
        program = self.folder / "".join([Path(source).stem, *flags[:1]])
        if not program.exists():
            words = ["-g", "-w", "-pthread", str(PROGRAMS / source), *flags, "-o", str(program)]
            check([*compiler, *words, *self.mpi.libraries], self.folder, self.mpi.variables)
        return program

    def launch(self, program: Command, **variables: str) -> tuple[Path, Result]:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        command = [*self.launcher, "-n", "2", *program]
        try:
            return folder, run(command, folder, {**self.mpi.variables, **variables}, seconds=30)
        except Failed as hang:
            raise Failed(f"{'traced' if variables else 'untraced'}, {hang}") from None

    def launch_traced(self, program: Command) -> tuple[Path, Result]:
        library = str(BUILD / "lib/libtrace.so")
        folder, result = self.launch(program, LD_PRELOAD=library, WEFT_SAMPLE="10000")
        expect("the tracer says", re.findall("weft:.*", result.err), [])
        return folder, result

    def record(self, program: Command) -> Path:
        """Returns the folder of a traced run that has behaved as the untraced one."""
        _, plain = self.launch(program)
        if plain.status != 0:
            raise Failed(f"untraced, it ends with status {plain.status}: {plain.err[-300:]}")
        folder, traced = self.launch_traced(program)
        expect("traced, the result is", traced, plain)
        expect_one_run(folder)
        expect("weft warns", weft(folder, "convert", "--views", "mpi").err, "")
        return folder


def weft(folder: Path, *arguments: str) -> Result:
    result = check([BUILD / "bin/weft", *arguments, "weft-trace"], folder, {})
    result.err = re.sub(".*built without libdw.*\n", "", result.err)
    return result


def table(folder: Path, name: str) -> list[dict[str, str]]:
    head, *rows = weft(folder, "dump", f"--{name}").out.splitlines()
    return [dict(zip(head.split("\t"), row.split("\t"))) for row in rows]


def expect_one_run(folder: Path) -> None:
    runs = sorted(path.name for path in folder.glob("weft-trace/run-*"))
    expect("the runs are", runs, ["run-001"])
    expect("MPI_COMM_WORLD has", table(folder, "communicators")[0]["members"], "0 1")


def expect_messages(folder: Path, right: list[Message]) -> None:
    rows = table(folder, "messages")
    got = Counter(tuple(int(row[name]) for name in ("from", "to", "tag", "bytes")) for row in rows)
    expect("the trace lacks", list(Counter(right) - got), [])
    expect("the trace invents", list(got - Counter(right)), [])


def check_against_log(setup: Setup, source: str, *scenario: str) -> None:
    """These programs log each message that they send; see tests/programs/truth.h."""
    folder = setup.record([setup.compile(setup.mpi.cc, source), *scenario])
    logs = "".join(log.read_text() for log in folder.glob("truth.*"))
    lines = [line.split() for line in logs.splitlines()]
    sent = [tuple(map(int, words[1:5])) for words in lines if words[0] == "S"]
    if not sent:
        raise Failed("the program has logged no message")
    expect_messages(folder, sent)


def messages(setup: Setup) -> None:
    check_against_log(setup, "requests.c", "completions")


def communicators(setup: Setup) -> None:
    check_against_log(setup, "two_ranks.c", "communicators")


def datatypes(setup: Setup) -> None:
    check_against_log(setup, "two_ranks.c", "datatypes")


def fortran(setup: Setup, binding: str) -> None:
    compiler = setup.mpi.fortran
    if isinstance(compiler, Lack):
        raise Skipped(compiler.reason)
    if not shutil.which("gfortran"):
        raise Skipped("needs gfortran")
    if binding == "F08":
        (setup.folder / "probe.f90").write_text("use mpi_f08\nend\n")
        if run([*compiler, "-fsyntax-only", "probe.f90"], setup.folder, setup.mpi.variables).status:
            raise Skipped("the package has no mpi_f08 module that this gfortran can read")
    c_part = setup.compile(setup.mpi.cc, "allreduce_in_c.c", "-c")
    flags = [f"-D{binding}", "-fallow-argument-mismatch", str(c_part)]
    folder = setup.record([setup.compile(compiler, "bindings.F90", *flags)])
    expect_messages(folder, [(0, 1, 3, 8), (1, 0, 3, 12), (0, 1, 4, 16)])


def python(setup: Setup) -> None:
    if isinstance(setup.mpi.python, Lack):
        raise Skipped(setup.mpi.python.reason)
    script = setup.folder / "exchange.py"
    script.write_text(PYTHON_PROGRAM)
    expect_messages(setup.record([setup.mpi.python, script]), [(0, 1, 6, 33), (1, 0, 7, 44)])


def samples(setup: Setup) -> None:
    program = setup.compile(setup.mpi.cc, "signals.c")
    for scenario in "system_calls", "waits_for_any_signal", "locks":
        folder = setup.record([program, scenario])
        if not re.search(r"Code, from \d+ samples", weft(folder, "report").out):
            raise Failed(f"{scenario} has no samples")


def kill(setup: Setup) -> None:
    """The launcher's own account of a kill has pids and times, so only the status is compared."""
    program: Command = [setup.compile(setup.mpi.cc, "process.c"), "dies", "kill"]
    _, plain = setup.launch(program)
    folder, traced = setup.launch_traced(program)
    expect("traced, the status is", traced.status, plain.status)
    expect_one_run(folder)
    summary = weft(folder, "dump", "--summary")
    polls = re.findall(r"(\d+) +(?:\S+ +)?enters MPI_Iprobe", summary.out)
    expect("the count of MPI_Iprobe is", polls, ["60000"])
    warnings = weft(folder, "convert", "--views", "mpi").err
    if not re.search(r"ranks? (0, )?1 did not finish", warnings):
        raise Failed(f"weft does not name the killed rank: {warnings}")


CASES: dict[str, Callable[[Setup], None]] = {
    "Messages": messages,
    "Communicators": communicators,
    "Datatypes": datatypes,
    "mpif.h": lambda setup: fortran(setup, "INCLUDE"),
    "mpi_f08": lambda setup: fortran(setup, "F08"),
    "Python": python,
    "Samples": samples,
    "Kill": kill,
}
