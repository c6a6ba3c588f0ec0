"""Measures how memory and temporary files grow on runs that are not tidy."""
import contextlib
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from commands import HERE, Command, compiled, output, verdict
from scale import commands_on

MIB = 1 << 20
INCLUDE = HERE.parents[1] / "tracer/hooks/include"


@dataclass
class Shape:
    name: str
    ranks: int = 2
    steps: int = 1_000_000
    calls_a_step: int = 1  # Or marks; the log of spans takes room for each.
    lacks_a_rank: bool = False
    max_mib: int = 256


SHAPES = [
    Shape("ring"),
    *map(Shape, ["listener", "lost_send", "early_send", "early_barrier"]),
    Shape("blocked_in_barrier", ranks=3),
    Shape("blocked_in_receive", ranks=3),
    Shape("ring", lacks_a_rank=True),
    Shape("communicators", steps=500_000, calls_a_step=3),
    Shape("regions", steps=100_000, calls_a_step=3, max_mib=128),
    Shape("tasks", ranks=1, calls_a_step=3),
]


@dataclass
class Peak:
    memory: float
    temporary: float
    is_refused: bool


def nameless_bytes(pid: int) -> int:
    """Temporary files are removed as soon as they are made."""
    size = 0
    with contextlib.suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            status = descriptor.stat()
            size += status.st_size if status.st_nlink == 0 else 0
    return size


def peak_of(command: Command) -> Peak:
    os.makedirs("out", exist_ok=True)
    temporary = 0
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while (ended := os.wait4(process.pid, os.WNOHANG))[0] == 0:
            temporary = max(temporary, nameless_bytes(process.pid))
            time.sleep(0.005)
    output("rm", "-rf", "out")
    _, status, usage = ended
    if os.WIFSIGNALED(status):
        raise SystemExit(f"{' '.join(words)} crashed")
    return Peak(usage.ru_maxrss / 1024, temporary / MIB, status != 0)


def recorded(program: Path, shape: Shape, steps: int) -> str:
    output("rm", "-rf", "shape")
    options = ["--openmp"] if shape.name == "tasks" else []
    launch = ["mpirun", "-n", shape.ranks, program, shape.name, steps]
    output("weft", "run", "-o", "shape", *options, "--", *launch)
    if shape.lacks_a_rank:
        next(Path("shape").glob("*/rank1.*.stream")).unlink()
    return "shape"


def peaks_on(folder: str) -> dict[str, Peak]:
    commands = commands_on(folder)
    commands["replay --cores 4"] = ["weft", "replay", folder, "--cores", 4]
    return {name: peak_of(command) for name, command in commands.items()}


def show_shapes(program: Path) -> None:
    """Temporary files are compared with those of a ring of as many calls."""
    of_ring: dict[str, Peak] = {}
    for shape in SHAPES:
        small = peaks_on(recorded(program, shape, shape.steps // 10))
        large = peaks_on(recorded(program, shape, shape.steps))
        of_ring = of_ring or large
        title = f"{shape.name}{' without rank 1' * shape.lacks_a_rank}, {shape.steps:,} steps"
        print(f"\n{title:44} MiB at a tenth, and all; temporary MiB")
        calls = shape.steps * shape.calls_a_step / SHAPES[0].steps
        for name, peak in large.items():
            is_flat = peak.memory - small[name].memory <= 32
            is_lean = peak.temporary <= 2 * calls * max(of_ring[name].temporary, 1)
            print(
                f"  {name:24} {small[name].memory:7.0f} {peak.memory:7.0f} {peak.temporary:7.0f} ",
                verdict("32 MiB more", is_flat),
                verdict(f" {shape.max_mib} MiB", peak.memory <= shape.max_mib),
                verdict(" twice the ring's files", is_lean),
                "(refused)" * peak.is_refused,
            )


def show_mpi4py() -> None:
    tests = os.environ.get("MPI4PY_TESTS")
    if not tests:
        print("\nmpi4py's tests: skipped, as MPI4PY_TESTS does not name the script that runs them")
        return
    suite = [sys.executable, tests, "-q", "-e", "spawn"]  # Open MPI 4 can hang in those.
    launch = ["weft", "run", "-o", "mpi4py", "--", "mpirun", "-n", "2", *suite]
    # A test that fails leaves a trace all the same.
    subprocess.run([str(word) for word in launch], capture_output=True, timeout=1800)
    print("\nmpi4py's tests")
    for name in ["convert", "report"]:
        peak = peak_of(commands_on("mpi4py")[name])
        is_met = peak.memory <= 256 and not peak.is_refused
        print(f"  {name:24} {peak.memory:7.0f} ", verdict("256 MiB", is_met))


def measure(build: Path) -> None:
    # Only LLVM's OpenMP tells of its tasks.
    os.environ.update(OMPI_CC="clang", MPICH_CC="clang")
    show_shapes(compiled("mpicc", "shapes.c", "-fopenmp", f"-I{INCLUDE}"))
    del os.environ["OMPI_CC"], os.environ["MPICH_CC"]
    show_mpi4py()
