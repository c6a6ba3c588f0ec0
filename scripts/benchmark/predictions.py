"""Sets weft replay's predictions beside real runs, and beside Dimemas if that is on the PATH."""
import re
import shutil
import statistics
from pathlib import Path

from commands import HERE, HPCC_INPUT, MELT, answer, compare, output, trace

ROUNDS = 5
ROOT = HERE.parents[1]
TCP = ["--mca", "pml", "ob1", "--mca", "btl", "tcp,self", "--mca", "btl_tcp_if_include", "lo"]


def show(title: str, pairs: list[tuple[float, float]]) -> None:
    """Each pair is a prediction and what it should have been."""
    errors = sorted(100 * (predicted / real - 1) for predicted, real in pairs)
    print(
        f"{title:52} {statistics.median(errors):+6.1f}%  ({errors[0]:+.1f} to {errors[-1]:+.1f})",
        flush=True,
    )


def own_time(name: str, *command: object) -> tuple[float, float]:
    replay = answer("replay", trace(name, "mpirun", "-n", 2, *command))
    return replay["predicted_ns"], replay["measured_ns"]


def over_tcp() -> tuple[float, float]:
    """The network comes from another input, and the compute from a run over shared memory."""
    Path("other.in").write_text(MELT.read_text().replace("0 10 0 10 0 10", "0 7 0 7 0 7"))
    machine = answer("replay", trace("other", "mpirun", *TCP, "-n", 2, "lmp", "-in", "other.in"))[
        "machine"
    ]
    network: list[object] = [
        "--latency",
        f"{machine['latency_ns']}ns",
        "--bandwidth",
        f"{machine['bandwidth']}B/s" if machine["bandwidth"] else "inf",
        "--overhead",
        f"{machine['overhead_ns']}ns",
        "--eager-limit",
        machine["eager_limit"],
    ]
    predicted = answer("replay", trace("shared", "mpirun", "-n", 2, "lmp", "-in", MELT), *network)
    real = answer("report", trace("tcp", "mpirun", *TCP, "-n", 2, "lmp", "-in", MELT))
    return predicted["predicted_ns"], real["elapsed_ns"]


def on_two_cores() -> tuple[float, float]:
    for name, openmp in [("serial", "-fno-openmp"), ("tasks", "-fopenmp")]:
        if not Path(name).exists():
            output(
                "cc",
                "-O2",
                f"-I{ROOT}/tracer/hooks/include",
                openmp,
                ROOT / "scripts/example/cholesky.c",
                "-lm",
                "-o",
                name,
            )
    replay = answer("replay", trace("annotated", "./serial"), "--cores", 2, "--all-dependences")
    return replay["predicted_ns"], 1e9 * float(
        output("env", "OMP_NUM_THREADS=2", "./tasks").split()[0]
    )


def beside_dimemas() -> None:
    Path("long.in").write_text(re.sub(r"run\s+250", "run 5000", MELT.read_text()))
    output(
        "weft",
        "convert",
        trace("long", "mpirun", "-n", 2, "lmp", "-in", "long.in"),
        "--views",
        "mpi",
    )
    output("prv2dim", "long/mpi.prv", "long.dim")
    shutil.copy(ROOT / "scripts/benchmark/ideal.cfg", ".")
    dimemas: list[object] = ["Dimemas", "-S", "32K", "--dim", "long.dim", "ideal.cfg"]
    output(*dimemas[:-1], "-p", "ideal.prv", "ideal.cfg")
    # From the first exit from MPI_Init to the last entry into MPI_Finalize.
    events = re.findall(
        r"^2:(?:\d+:){4}(\d+)(?::\d+:\d+)*?:50000003:(\d+)", Path("ideal.prv").read_text(), re.M
    )
    begin = min(int(time) for time, value in events if value == "0")
    end = max(int(time) for time, value in events if value == "32")
    show(
        "LAMMPS on an ideal network, against Dimemas",
        [(answer("replay", "long", "--ideal")["predicted_ns"], end - begin)],
    )
    compare(
        "Replay", {"Dimemas": dimemas, "weft replay --ideal": ["weft", "replay", "long", "--ideal"]}
    )


def measure(_build: Path) -> None:
    print(f"\nErrors of predictions: the median and the range of {ROUNDS} rounds")
    show(
        "Cholesky, annotated, against OpenMP on two cores",
        [on_two_cores() for _ in range(ROUNDS)],
    )
    if HPCC_INPUT.exists():
        Path("hpccinf.txt").write_text(re.sub(r"2( +Ps)", r"1\1", HPCC_INPUT.read_text()))
        show("HPCC on its fitted network", [own_time("hpcc", "hpcc") for _ in range(ROUNDS)])
    if not MELT.exists():
        return
    show(
        "LAMMPS on its fitted network",
        [own_time("melt", "lmp", "-in", MELT) for _ in range(ROUNDS)],
    )
    show("LAMMPS over TCP, from a trace over shared memory", [over_tcp() for _ in range(ROUNDS)])
    if shutil.which("Dimemas"):
        beside_dimemas()
